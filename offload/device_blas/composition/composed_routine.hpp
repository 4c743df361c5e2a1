#pragma once

#include <tuple>

#include "offload/device_blas/composition/host_passes.hpp"
#include "offload/device_blas/composition/scratch_matrix.hpp"
#include "offload/device_blas/lapack_routine.hpp"

namespace offblas {

// All that a composed routine must say of itself. Such a routine has no device code. It is ordinary
// host code that calls other routines as its parts, and each part is placed, checked and recovered
// by itself. routines/linpack/dpofa.hpp is the shortest example.
template <class A>
concept ComposedAlgorithm = requires(const A& algorithm, const Parts& parts) {
  // The names of the host's LAPACK routines that it and its parts call, with blanks between them.
  { A::kHostRoutines } -> std::convertible_to<const char*>;
  // The flops and bytes of each stage, for the host's predicted time and for the report.
  { algorithm.work() } -> std::convertible_to<std::span<const Work>>;
  // A tuple of the parts that would take most of the time on a device, as algorithms or Problems.
  // They are only priced, so their views need the right sizes but no data.
  algorithm.heavy_parts();
  // Runs the call; see Routine::compose.
  { algorithm.compose(parts) } -> std::same_as<Composition>;
};

// Adds up the plans of a composed routine's heavy parts, and the time of its own passes over
// `operand_bytes` on the host. Returns nothing if a part does not fit in device memory.
std::optional<DevicePlan> plan_of_parts(std::span<const Task* const> parts, double operand_bytes,
                                        const DeviceState& device, int copy_threads);

template <ComposedAlgorithm Algorithm>
class ComposedRoutine : public Routine {
 public:
  explicit ComposedRoutine(Algorithm algorithm) : algorithm_(std::move(algorithm)) {}

  std::span<const Work> work() const override { return work_; }
  bool is_lapack() const final { return true; }
  bool is_composed() const final { return true; }
  // A call that is too large for the device runs the same way, and its parts then halve themselves.
  bool has_halves() const final { return true; }

  RequiredKernels kernels() const override {
    return with_heavy_parts([&](std::span<const Task* const> parts) {
      RequiredKernels all{work_.front().precision};
      for (const Task* part : parts) all.programs |= part->kernels().programs;
      return all;
    });
  }

  std::optional<DevicePlan> plan(const DeviceState& device, int copy_threads) const override {
    return with_heavy_parts([&](std::span<const Task* const> parts) {
      return plan_of_parts(parts, bytes_of_passes(), device, copy_threads);
    });
  }

  bool has_blocked_form([[maybe_unused]] const HostBlas& host) const override {
    if constexpr (requires { algorithm_.has_blocked_form(host); })
      return algorithm_.has_blocked_form(host);
    return false;
  }

  Composition compose(const Parts& parts) const override { return algorithm_.compose(parts); }

  // The dispatcher never gives a device the whole call, so there is never anything to finish.
  std::optional<Reason> run(DeviceJob&, const DevicePlan&) const final {
    return Reason::no_device_path;
  }
  Index finish(const Progress&, const DevicePlan*, const HostBlas&) const noexcept final {
    return 0;
  }

 private:
  // Unless the algorithm says otherwise, it copies its main operand in and out once.
  double bytes_of_passes() const {
    if constexpr (requires { algorithm_.bytes_of_passes(); }) return algorithm_.bytes_of_passes();
    return work_.front().bytes;
  }

  static BlasRoutine routine_of(const Problem& problem) { return BlasRoutine(problem); }
  template <LapackAlgorithm Part>
  static LapackRoutine<Part> routine_of(const Part& part) {
    return LapackRoutine(part);
  }

  // Calls `use` with the heavy parts as a list of Tasks.
  auto with_heavy_parts(const auto& use) const {
    const auto as_list = [&](const auto&... routines) {
      return use(std::array<const Task*, sizeof...(routines)>{&routines...});
    };
    return std::apply([&](const auto&... each) { return as_list(routine_of(each)...); },
                      algorithm_.heavy_parts());
  }

  Algorithm algorithm_;
  decltype(algorithm_.work()) work_ = algorithm_.work();
};

template <ComposedAlgorithm Algorithm>
struct RoutineOf<Algorithm> {
  using Type = ComposedRoutine<Algorithm>;
};

// A column-major view of these sizes without data, for a part that is only priced.
inline MatrixView placeholder(Precision precision, Index rows, Index cols) {
  return col_major(precision, nullptr, rows, cols, std::max<Index>(1, rows));
}

}  // namespace offblas
