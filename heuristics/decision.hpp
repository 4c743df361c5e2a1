#pragma once

#include <memory>
#include <optional>

#include "heuristics/online_correction.hpp"
#include "heuristics/reason.hpp"
#include "heuristics/shared_worker.hpp"
#include "heuristics/sharing.hpp"
#include "system/settings.hpp"

namespace offblas {

enum class Target {
  host,
  device,
  prepare,  // Start the worker and build the kernels, and then decide again.
  halves,   // Cut it in two, and place each step in turn.
  slice,    // Run a slice on the host, and decide again on the rest.
  shares,   // Run its shares side by side.
};

enum class WorkerState { stopped, preparing, running };

struct State {
  Mode mode = Mode::automatic;
  bool reproducible = false;  // The decision then ignores all that depends on timing.
  int copy_threads = 1;
  int cores = 1;
  HostSpeed host{};
  std::optional<Reason> unavailable{};  // Why the device cannot be had, if it cannot.
  const DeviceState* device = nullptr;
  WorkerState worker = WorkerState::stopped;
  PerPrecision<ProgramSet>
      cached_programs{};       // Those that would load from disk, and need no build.
  bool can_free_core = false;  // The host BLAS can be told to run with one thread less.
  SharedWorker shared_worker{};
  DeviceLoad load{};
  Seconds wait = 0;             // Until other threads are done with the device.
  Seconds preparing_for = 0;    // So far.
  Seconds forgone_savings = 0;  // What a ready device might have saved on earlier calls,
  Seconds others_savings = 0;   // and on those of other programs of late.
  Seconds savings_at_last_look = INFINITY;  // For a shared worker. Infinite if there can be none.
  Corrections corrections{}, shared_corrections{};
};

// What a call that stays on the host does about a device that would have been faster.
struct StartAdvice {
  std::size_t device = 0;
  bool starts = false;  // In the background.
  Seconds forgone_savings = 0;
};

struct Decision {
  Target target = Target::host;
  Reason reason = Reason::host_faster;
  std::array<Seconds, 2> modelled{};   // By back end. Zero where no prediction was needed.
  Seconds on_host = 0, on_device = 0;  // The same, corrected.
  bool prepares_in_background = false;
  bool looks_for_worker = false;  // A shared one, or other programs' savings, may change it.
  bool frees_a_core = false;      // For the worker's start.
  Seconds slice = 0;              // The host's share of the call, until the next look at the start.
  Seconds pause = 0;     // After its first slice, the host waits up to this long for the worker.
  Seconds patience = 0;  // How long it is worth waiting for other threads to leave the device.
  bool shows_host_speed = false;     // Whether its time on the host would be typical.
  std::size_t device = 0;            // In the process's pool.
  std::optional<DevicePlan> plan{};  // If the device is known.
  std::vector<Share> shares{};
  std::vector<StartAdvice> further_starts{};  // For devices that could have had a share.

  bool wants_a_device() const { return target != Target::host || prepares_in_background; }

  StartAdvice start_advice() const {
    return {device, prepares_in_background,
            reason == Reason::start_not_repaid ? on_host - on_device : 0};
  }

  // The calls that the host's LAPACK makes may suit the device where the whole did not. That is not
  // so if the data or the device's state has kept it on the host, unless the data needs only the
  // host's method for the condensed matrix: the device can still reduce it and transform back.
  bool offloads_inner_calls(const Task& task) const {
    if (reason == Reason::host_more_accurate) return true;
    return task.is_lapack() && target == Target::host &&
           (reason == Reason::matrix_too_large || reason == Reason::unsupported_precision ||
            reason == Reason::host_faster || reason == Reason::too_close ||
            reason == Reason::exploration);
  }
};

// One core does this much before any device could answer.
inline constexpr double kSmallestUsefulFlops = 4e6;

// No LAPACK routine of ours does much more than that with all its sizes below this.
inline constexpr Index kSmallestUsefulOrder = 64;
static_assert(15 * kSmallestUsefulOrder * kSmallestUsefulOrder * kSmallestUsefulOrder <
              kSmallestUsefulFlops);

// The part of the decision that needs no state, cheap enough for every call: why it stays on the
// host, if that is plain already.
inline std::optional<Reason> plainly_for_host(std::span<const Work> work, Mode mode,
                                              bool needs_host_arithmetic = false) {
  if (mode == Mode::host) return Reason::host_mode;
  double flops = 0;
  for (const Work& step : work) flops += step.flops;
  if (flops == 0) return Reason::nothing_to_multiply;
  if (mode == Mode::automatic && flops < kSmallestUsefulFlops) return Reason::too_small;
  if (needs_host_arithmetic) return Reason::host_arithmetic;
  return std::nullopt;
}

// Between the host and one device. Reads no clock, environment or device.
Decision decide_for_device(const Task& task, const State& state);

// The state of a process whose worker is ready for every precision, and that has seen no calls.
State ready_state(DeviceState& device, const HostSpeed& host, int copy_threads);

// A range of sizes that go to the device. `smallest` is the crossover.
struct OffloadedSizes {
  static constexpr Index kLargestTried = 16384;

  Index smallest = 0, largest = 0;
};

// The highest range in which that state sends task_of(size) to the device, to within 2%.
std::optional<OffloadedSizes> offloaded_sizes(
    const State& state, const std::function<std::unique_ptr<Task>(Index)>& task_of);

}  // namespace offblas
