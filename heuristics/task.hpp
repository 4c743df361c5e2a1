#pragma once

#include <optional>
#include <vector>

#include "heuristics/blocking.hpp"
#include "heuristics/cost_model.hpp"
#include "kernels/programs.hpp"
#include "system/settings.hpp"

namespace offblas {

// The kernels that a call needs.
struct RequiredKernels {
  Precision precision;
  ProgramSet programs = program_set(ProgramId::multiply);

  // A device without fp64 can emulate products, but not the kernels of trmm, trsm and LAPACK.
  bool can_be_emulated = false;

  // The programs that are required, but not among those that the set has for this precision.
  ProgramSet missing_from(const PerPrecision<ProgramSet>& present) const {
    return programs & ~present[index_of(precision)];
  }
};

// A device as the decision sees it: that of a running worker, or one that an earlier worker found.
struct DeviceState {
  DeviceInfo info;
  Profile profile;  // A kernel that fails leaves it.
  DeviceLimits limits;
  PerPrecision<std::optional<KernelParameters>> kernels{};  // Those that the worker has built.
  int ranks = 1;  // The processes of an MPI job that use it.
  Fp64Mode fp64 = Fp64Mode::automatic;
  PerPrecision<std::optional<Int8Kernel>> int8_kernels{};  // Those that go with `kernels`.

  PerPrecision<ProgramSet> built_programs{}, refused_programs{};

  // Whether the device has those kernels, or could build them as far as is known.
  bool has_kernels_for(const RequiredKernels& required) const;
  bool has_built(const RequiredKernels& required) const {
    return kernels[index_of(required.precision)] && required.missing_from(built_programs).none();
  }

  // Whether the program for emulation is to be built.
  bool wants_emulation(Precision precision) const;

  // With the kernel that is built, or else the one that would be. Where emulation gains only a
  // little, it serves calls of so many flops that a build hardly counts.
  std::optional<Emulation> emulation(Precision precision, double flops = 0) const;

  ComputeUnits units(Precision precision) const {
    return {info.compute_units, profile.precisions[index_of(precision)].flops_per_compute_unit};
  }

  // The one that is built, or else the profile's first.
  const KernelParameters& kernel(Precision precision) const;

  // Beside those of memory, which `limits` has.
  DeviceLimits limits_for(Precision precision) const;
};

// How a call would run on one device, and how long that would take.
struct DevicePlan {
  KernelParameters kernel;
  Index device_bytes = 0;
  DeviceTime time{};
  std::vector<TilePlan> tiles{};  // If its operands stream through: one for each problem.
  Blocking blocking{};            // If they stay on the device.

  // If it may emulate some multiplies.
  std::optional<Int8Kernel> int8_kernel() const;
};

// Its kernels.
std::string describe(const DevicePlan& plan);

// A call as the decision sees it.
class Task {
 public:
  virtual ~Task() = default;

  // Never empty.
  virtual std::span<const Work> work() const = 0;

  virtual RequiredKernels kernels() const = 0;

  // The `work` of a LAPACK routine is its stages, and that of a BLAS call the groups of its batch.
  virtual bool is_lapack() const { return false; }

  // Nothing if it does not fit.
  virtual std::optional<DevicePlan> plan(const DeviceState& device, int copy_threads) const = 0;

  // The call's one problem, if it may be cut into parts that are placed by themselves.
  virtual const Problem* divisible() const { return nullptr; }

  // Whether it can run as a sequence of smaller calls, should it not fit.
  virtual bool has_halves() const { return false; }
};

// Problems whose operands stream through the device, tile by tile.
template <class Base = Task>
class StreamedTask : public Base {
 public:
  // This one allocates nothing.
  explicit StreamedTask(const Problem& problem) : problem_(problem), work_(work_of(problem)) {}

  // The job must outlive it.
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
  std::optional<DevicePlan> plan(const DeviceState& device, int copy_threads) const final;
  const Problem* divisible() const final { return groups_.empty() ? &problem_ : nullptr; }

 private:
  Problem problem_;
  Work work_;
  Job groups_;
  std::vector<Work> group_work_;
};

std::optional<DevicePlan> plan_streamed(Job job, const DeviceState& device, int copy_threads);

template <class Base>
std::optional<DevicePlan> StreamedTask<Base>::plan(const DeviceState& device,
                                                   int copy_threads) const {
  return plan_streamed(job(), device, copy_threads);
}

}  // namespace offblas
