#pragma once

#include "heuristics/online_correction.hpp"
#include "heuristics/reason.hpp"
#include "heuristics/shared_worker.hpp"

namespace offblas {

enum class WorkerState { stopped, preparing, running };

// What the placement of a call takes into account, of the host and of one device.
struct State {
  Mode mode = Mode::automatic;
  bool reproducible = false;  // The placement then ignores all that depends on timing.
  int copy_threads = 1;
  int cores = 1;
  HostSpeed host{};
  std::optional<Reason> unavailable{};  // Why the device cannot be had, if it cannot.
  const DeviceState* device = nullptr;  // Null until some worker has found the device.
  WorkerState worker = WorkerState::stopped;
  DeviceLoad load{};  // What other programs ask of the device.
  Seconds wait = 0;   // Until this program's other threads are done with the device.

  // What this process has learned of calls like this one, when they ran whole and when shared out.
  Corrections corrections{}, shared_corrections{};

  // Whether the call could run at once, without a start or a build.
  bool is_ready_for(const Task& task) const {
    return worker == WorkerState::running && device != nullptr && device->has_built(task.kernels());
  }
};

// How long a back end would take. Both times are zero if no prediction was needed.
struct PredictedTime {
  Seconds modelled = 0;   // By the cost model alone.
  Seconds corrected = 0;  // After what earlier calls have shown.
};

// The ways in which a call can run as smaller calls.
enum class Split {
  none,
  halves,  // It does not fit on the device. Each part is placed in turn.
  slices,  // The host computes a slice while the device starts, and then the rest is placed.
  shares,  // The devices and perhaps the host each compute a part, side by side.
};

struct Part;

// How a call is to run.
struct Plan {
  std::optional<DevicePlan> whole{};  // On the device, if that is known and the call fits.
  Split split = Split::none;
  std::vector<Part>
      parts{};  // Of a BLAS call that is split. A LAPACK routine makes its own halves.
};

// Where a call runs, and why.
struct Placement {
  Backend backend = Backend::host;
  Reason reason = Reason::host_faster;
  PredictedTime on_host{}, on_device{};
  Plan plan{};

  bool is_whole_on(Backend where) const { return backend == where && plan.split == Split::none; }
  Seconds saving() const { return on_host.corrected - on_device.corrected; }
};

// One of the smaller calls that a BLAS call is split into.
struct Part {
  Problem problem;
  std::optional<Placement> placement{};  // Without one, the part is placed when its turn comes.
  std::size_t device = 0;                // In the process's pool, if the placement is on a device.
};

// One core does this many flops before any device could answer.
inline constexpr double kSmallestUsefulFlops = 4e6;

// No LAPACK routine of offblas does much more than kSmallestUsefulFlops with all its sizes below
// this.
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

// Chooses between the host and one device, as if that device could be made ready at no cost.
// StartPolicy weighs that cost. This function reads no clock, environment or device.
Placement place(const Task& task, const State& state);

// Whether the back end that is thought slower should get this call all the same, since one that
// gets no calls could never show that it has become the faster. `to_get_ready` adds to its price.
bool deserves_exploration(Backend backend, const Task& task, const Placement& placement,
                          const State& state, Seconds to_get_ready = 0);

}  // namespace offblas
