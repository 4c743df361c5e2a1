#pragma once

#include <optional>

#include "heuristics/cost_model.hpp"
#include "settings/machine.hpp"

namespace offblas {

// `prepare` asks the caller to start the worker and build the kernels, and then to decide again.
// `halves` asks it to place each of halves_of(problem) in turn.
enum class Target { host, device, prepare, halves };

enum class Reason {
  host_mode,
  nothing_to_multiply,
  order_matters,
  too_small,
  no_device,
  device_busy,
  device_fault,
  device_resting,
  start_not_repaid,
  unsupported_precision,
  too_little_memory,
  host_faster,
  device_faster,
  device_mode,
};

const char* describe(Reason reason);

// A running worker, as the decision sees it.
struct DeviceState {
  DeviceInfo info;
  Profile profile;
  DeviceLimits limits;
  PerPrecision<std::optional<KernelParameters>>
      kernels{};  // Those that are built. One that fails leaves the profile.
};

struct State {
  Mode mode = Mode::automatic;
  Threads threads;
  bool device_ruled_out = false;
  bool device_resting = false;  // After a fault.
  const DeviceState* device = nullptr;
  Seconds forgone_savings = 0;  // What a running worker might have saved on earlier calls.
};

struct Decision {
  Target target = Target::host;
  Reason reason = Reason::host_faster;
  Seconds on_host = 0, on_device = 0;  // Zero where no prediction was needed.
  std::vector<TilePlan> plans{};       // One for each problem of the job.
};

// The part of the decision that needs no state, cheap enough for every call: why it stays on the
// host, if that is plain already.
inline std::optional<Reason> plainly_for_host(Job job, Mode mode) {
  // One core does this much before any device could answer.
  constexpr double kSmallestUsefulFlops = 4e6;
  if (mode == Mode::host) return Reason::host_mode;
  double flops = 0;
  for (const Problem& problem : job) flops += problem.is_degenerate() ? 0 : problem.flops();
  if (flops == 0) return Reason::nothing_to_multiply;
  if (mode == Mode::automatic && flops < kSmallestUsefulFlops) return Reason::too_small;
  return std::nullopt;
}

// Whether to queue for a device that another thread is using.
bool is_worth_waiting(Job job, Mode mode, const Threads& threads);

// Reads no clock, environment or device.
Decision decide(Job job, const State& state);

}  // namespace offblas
