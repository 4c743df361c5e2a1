#pragma once

#include <bit>
#include <optional>
#include <typeinfo>
#include <vector>

#include "heuristics/blocking.hpp"
#include "heuristics/cost_model.hpp"
#include "kernels/programs.hpp"
#include "system/settings.hpp"

namespace offblas {

// The OpenCL programs that a call needs, and their precision.
struct RequiredKernels {
  Precision precision;
  ProgramSet programs = program_set(ProgramId::multiply);

  // Whether the call can run by int8 emulation alone, on a device without fp64. Matrix products
  // can, but trmm, trsm and LAPACK routines have kernels that need native arithmetic.
  bool can_be_emulated = false;

  // The required programs that `present` lacks in this precision.
  ProgramSet missing_from(const PerPrecision<ProgramSet>& present) const {
    return programs & ~present[index_of(precision)];
  }

  // The required program that is built last, and that the fewest other routines need.
  ProgramId last_program() const { return kPrograms[std::bit_width(programs.to_ulong()) - 1].id; }
};

// What is known about a device when a call is placed. It comes from a running worker process, or
// from the stored record of the devices that an earlier worker found.
struct DeviceState {
  DeviceInfo info;
  Profile profile;      // Rates and kernel variants. A variant that fails is removed from it.
  DeviceLimits limits;  // Only the memory limits; `limits_for` adds the rest.
  // The variant of the multiply kernel that the worker has built for each precision, if any.
  PerPrecision<std::optional<KernelParameters>> kernels{};
  int ranks = 1;                        // How many processes of an MPI job use this device.
  Fp64Mode fp64 = Fp64Mode::automatic;  // Whether the user forces native or emulated fp64.
  // The int8 kernel for emulating fp64 that the worker has built for each precision, if any.
  PerPrecision<std::optional<Int8Kernel>> int8_kernels{};

  // The OpenCL programs that are ready, and those that failed to build or failed their test.
  PerPrecision<ProgramSet> built_programs{}, refused_programs{};

  // Whether the required kernels are built, or could be built as far as is known.
  bool has_kernels_for(const RequiredKernels& required) const;
  // Whether the worker has built all the required kernels already.
  bool has_built(const RequiredKernels& required) const {
    return kernels[index_of(required.precision)] && required.missing_from(built_programs).none();
  }

  // Whether the int8 kernels that emulate fp64 should be built for this precision: the user asks
  // for them, the device has no fp64, or they are clearly faster than its native fp64.
  bool wants_emulation(Precision precision) const;

  // How a call of `flops` may emulate fp64 on the int8 units, or nothing if it stays native. The
  // result has the int8 kernel that is built, or else the one that would be. Where emulation is
  // only slightly faster than native, it is offered only to calls long enough that the build hardly
  // counts.
  std::optional<Emulation> emulation(Precision precision, double flops = 0) const;

  ComputeUnits units(Precision precision) const {
    return {info.compute_units, profile.precisions[index_of(precision)].flops_per_compute_unit};
  }

  // The variant of the multiply kernel that is built, or else the first that the profile lists.
  const KernelParameters& kernel(Precision precision) const;

  // All that a planner must respect in this precision: the memory limits in `limits`, and also the
  // compute units, the longest launch and the emulation on offer.
  DeviceLimits limits_for(Precision precision) const;
};

// How a call would run on one device, and how long that would take.
struct DevicePlan {
  KernelParameters kernel;
  Index device_bytes = 0;  // The device memory that the call needs.
  DeviceTime time{};
  std::vector<TilePlan> tiles{};  // For a BLAS call: one plan for each group of its batch.
  Blocking blocking{};            // For a LAPACK routine, whose matrices stay on the device.

  // The int8 kernel with which the plan may emulate fp64 multiplies. Nothing if all are native.
  std::optional<Int8Kernel> int8_kernel() const;
};

// Names the plan's multiply kernel, and its int8 kernel if it has one, for people to read.
std::string describe(const DevicePlan& plan);

// The operands of a call that are resident: they stay in device memory between calls.
struct ResidentSize {
  double stored_bytes = 0;  // Of the elements that the call reads, which it need not upload.
  Index device_bytes = 0;   // Of the device memory that they take.
};

// Plans the problems of a BLAS call, whose operands stream through the device tile by tile, but for
// any that are resident. Returns nothing if one of the problems does not fit in device memory.
std::optional<DevicePlan> plan_streamed(Job job, const DeviceState& device, int copy_threads,
                                        const ResidentSize& resident = {});

// One BLAS or LAPACK call, reduced to what is needed to decide where it runs.
class Task {
 public:
  virtual ~Task() = default;

  // The sizes, flops and bytes of the call: one entry for each stage of a LAPACK routine, or for
  // each group of a BLAS batch. Never empty.
  virtual std::span<const Work> work() const = 0;

  virtual RequiredKernels kernels() const = 0;

  // Whether the call is a LAPACK routine, so that the entries of `work` are stages and not groups
  // of a batch.
  virtual bool is_lapack() const { return false; }

  // Plans the call for a device and predicts its time. Nothing if it does not fit in device memory.
  virtual std::optional<DevicePlan> plan(const DeviceState& device, int copy_threads) const = 0;

  // The call's single BLAS problem, if that may be cut into parts that are placed separately. Null
  // for a LAPACK routine or a batch of several groups.
  virtual const Problem* divisible() const { return nullptr; }

  // Whether a LAPACK routine that does not fit in device memory can run as a sequence of smaller
  // calls.
  virtual bool has_halves() const { return false; }

  // Whether the routine has no device code, and reaches a device only through the calls that it is
  // composed of.
  virtual bool is_composed() const { return false; }

  // The two triangular solves of getrs or potrs, whose factors may then stay on the device.
  virtual std::optional<Substitutions> substitutions() const { return std::nullopt; }

  // Tells apart the routines whose times are learned separately.
  virtual std::size_t kind() const { return typeid(*this).hash_code(); }

  // How many of the bytes in `work` are on the device already, and need no copying.
  virtual double resident_bytes() const { return 0; }
};

// The Task of a BLAS call, whose operands stream through the device tile by tile. `Base` may be a
// subclass of Task, such as the interface for calls that can also be run.
template <class Base = Task>
class StreamedTask : public Base {
 public:
  // For a call with a single problem. This constructor allocates no memory.
  explicit StreamedTask(const Problem& problem) : problem_(problem), work_(work_of(problem)) {}

  // For a batch with one problem for each group. The problems of `job` must outlive this object.
  explicit StreamedTask(Job job) : StreamedTask(job.empty() ? Problem{} : job.front()) {
    if (job.size() < 2) return;
    groups_ = job;
    for (const Problem& group : job) group_work_.push_back(work_of(group));
  }

  Job job() const { return groups_.empty() ? Job(&problem_, 1) : groups_; }

  std::span<const Work> work() const final {
    return groups_.empty() ? std::span(&work_, 1) : std::span(group_work_);
  }
  RequiredKernels kernels() const final {
    return {.precision = work_.precision, .can_be_emulated = !problem_.is_in_place()};
  }
  std::optional<DevicePlan> plan(const DeviceState& device, int copy_threads) const final {
    return plan_streamed(job(), device, copy_threads);
  }
  const Problem* divisible() const final { return groups_.empty() ? &problem_ : nullptr; }

 private:
  Problem problem_;  // The only problem, or the first group of a batch.
  Work work_;
  Job groups_;  // Empty unless the call has two or more groups.
  std::vector<Work> group_work_;
};

}  // namespace offblas
