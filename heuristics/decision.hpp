#pragma once

#include <optional>

#include "heuristics/cost_model.hpp"
#include "heuristics/experience.hpp"
#include "settings/settings.hpp"

namespace offblas {

enum class Target {
  host,
  device,
  prepare,  // Start the worker and build the kernels, and then decide again.
  halves,   // Place each of halves_of(problem) in turn.
  slice,    // Run a slice on the host, and decide again on the rest.
};

enum class Reason {
  host_mode,
  nothing_to_multiply,
  order_matters,
  too_small,
  was_quick,
  no_device,
  device_busy,
  device_fault,
  device_resting,
  start_not_repaid,
  device_starting,
  unsupported_precision,
  too_little_memory,
  matrix_too_large,
  unusual_matrix,
  incomplete_lapack,
  extreme_values,
  host_arithmetic,
  host_faster,
  too_close,
  device_faster,
  second_opinion,
  device_mode,
  shared,
};

const char* describe(Reason reason);

// The kernels that a call needs.
struct Need {
  Precision precision;
  bool has_panels = false;
};

inline Need need_of(const Problem& problem) {
  return {problem.precision(), problem.is_factorisation()};
}

enum class Panels : std::uint8_t { unbuilt, built, refused };

// A device as the decision sees it: that of a running worker, or one that an earlier worker found.
struct DeviceState {
  DeviceInfo info;
  Profile profile;  // A kernel that fails leaves it.
  DeviceLimits limits;
  PerPrecision<std::optional<KernelParameters>> kernels{};  // Those that the worker has built.
  PerPrecision<Panels> panels{};
  int ranks = 1;  // The processes of an MPI job that use it.

  ComputeUnits units(Precision precision) const {
    return {info.compute_units, profile.precisions[index_of(precision)].flops_per_compute_unit};
  }
};

enum class WorkerState { stopped, preparing, running };

struct State {
  Mode mode = Mode::automatic;
  bool reproducible = false;  // The decision then ignores all that depends on timing.
  int lanes = 1;
  int cores = 1;
  HostSpeed host{};
  bool device_ruled_out = false;
  bool device_resting = false;  // After a fault.
  const DeviceState* device = nullptr;
  WorkerState worker = WorkerState::stopped;
  PerPrecision<bool> has_cached_kernel{};
  PerPrecision<bool> has_cached_panels{};
  Seconds wait = 0;             // Until other threads are done with the device.
  Seconds forgone_savings = 0;  // What a ready device might have saved on earlier calls.
  Corrections corrections{};
};

struct Decision {
  Target target = Target::host;
  Reason reason = Reason::host_faster;
  std::array<Seconds, 2> modelled{};   // By side. Zero where no prediction was needed.
  Seconds on_host = 0, on_device = 0;  // The same, corrected.
  bool prepares_in_background = false;
  Seconds pause = 0;  // After its first slice, the host waits up to this long for the worker.
  std::vector<TilePlan> plans{};  // One for each problem of the job, if the device is known.
};

// One core does this much before any device could answer.
inline constexpr double kSmallestUsefulFlops = 4e6;

// No LAPACK routine of ours does that much with all its sizes below this.
inline constexpr Index kSmallestUsefulOrder = 64;
static_assert(11 * kSmallestUsefulOrder * kSmallestUsefulOrder * kSmallestUsefulOrder <
              kSmallestUsefulFlops);

// The host's share of a call, between looks at a worker that is starting.
inline constexpr Seconds kSliceSeconds = 0.03;

// The part of the decision that needs no state, cheap enough for every call: why it stays on the
// host, if that is plain already.
inline std::optional<Reason> plainly_for_host(Job job, Mode mode) {
  if (mode == Mode::host) return Reason::host_mode;
  double flops = 0;
  for (const Problem& problem : job) flops += problem.is_degenerate() ? 0 : problem.flops();
  if (flops == 0) return Reason::nothing_to_multiply;
  if (mode == Mode::automatic && flops < kSmallestUsefulFlops) return Reason::too_small;
  return std::nullopt;
}

// With the kernel that is built, or else the profile's first.
std::optional<TilePlan> plan_on(const DeviceState& device, const Problem& problem);

// Reads no clock, environment or device.
Decision decide(Job job, const State& state);

// The state of a process whose worker is ready for every precision, and that has seen no calls.
State ready_state(DeviceState& device, const HostSpeed& host, int lanes);

// The smallest size, up to `largest`, from which that state sends problem_of(size) to the device.
std::optional<Index> crossover(const State& state, Index largest,
                               const std::function<Problem(Index)>& problem_of);

}  // namespace offblas
