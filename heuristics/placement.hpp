#pragma once

#include "heuristics/online_correction.hpp"
#include "heuristics/reason.hpp"
#include "heuristics/shared_worker.hpp"

namespace offblas {

// The state of the worker, the helper process that drives a device. While `preparing`, it is
// starting or building kernels.
enum class WorkerState { stopped, preparing, running };

// Everything about the host and one device that bears on where a call runs.
struct State {
  Mode mode = Mode::automatic;  // OFFBLAS_MODE.
  bool reproducible = false;    // If set, placement ignores everything that depends on timing.
  int copy_threads = 1;         // Host threads that copy operands to and from the device.
  int cores = 1;                // CPU cores that this process may use.
  HostSpeed host{};
  std::optional<Reason> unavailable{};  // Why the device cannot be used now, if it cannot.
  const DeviceState* device = nullptr;  // Null until a worker process has found the device.
  WorkerState worker = WorkerState::stopped;
  DeviceLoad load{};  // The work that other processes have under way on the device.
  Seconds wait = 0;   // How long this process's other threads will still occupy the device.
  // How long a later host call would take to wake the threads that a device call sends to sleep.
  Seconds waking = 0;

  // The learned factors on the modelled times of calls like this one: for calls that ran whole on
  // one back end, and for the parts of calls that were divided among back ends.
  Corrections corrections{}, shared_corrections{};

  // Whether the device could run the call at once, without starting a worker or building kernels.
  bool is_ready_for(const Task& task) const {
    return worker == WorkerState::running && device != nullptr && device->has_built(task.kernels());
  }
};

// How long a call would take on one back end (host or device). Both times are zero if the placement
// needed no prediction.
struct PredictedTime {
  Seconds modelled = 0;  // By the cost model alone.
  // After the correction learned from the timings of earlier calls. For a device, this includes
  // State::waking.
  Seconds corrected = 0;
};

// The ways in which a call can run as smaller calls.
enum class Split {
  none,
  halves,  // The call does not fit in device memory. Each part is placed in turn.
  slices,  // The host computes a slice while the device starts, and then the rest is placed.
  stages,  // The routine is composed of other calls. Each is placed in turn.
  shares,  // The devices and perhaps the host each compute a part, at the same time.
};

// One of the smaller calls that a BLAS call is split into.
struct Part {
  Problem problem;
  std::optional<Backend> backend{};  // If absent, the part is placed when its turn comes.

  // The rest describes a share: its predicted time on its back end, and if that is a device, the
  // device's index among those of the process and the plan for it.
  PredictedTime time{};
  std::size_t device = 0;
  std::optional<DevicePlan> plan{};
};

// How a call is to run: whole, or split into smaller calls.
struct Plan {
  // The plan for the whole call on the device. Absent if the device is not known yet, or if the
  // call does not fit.
  std::optional<DevicePlan> whole{};
  Split split = Split::none;
  // The smaller calls, if a BLAS call is split. Empty for LAPACK, whose routines split themselves.
  std::vector<Part> parts{};
};

// Whether a call runs on the host or the device, why, and the predicted times behind that choice.
struct Placement {
  Backend backend = Backend::host;
  Reason reason = Reason::host_faster;
  PredictedTime on_host{}, on_device{};
  Plan plan{};

  bool is_whole_on(Backend where) const { return backend == where && plan.split == Split::none; }
  // How much sooner the device is predicted to finish than the host. Negative if it is slower.
  Seconds saving() const { return on_host.corrected - on_device.corrected; }
};

// Calls of fewer flops than this go straight to the host, where one core finishes them before any
// device could answer.
inline constexpr double kSmallestUsefulFlops = 4e6;

// A LAPACK call whose sizes are all below this is too small for a device: no routine that offblas
// offloads then does much more than kSmallestUsefulFlops.
inline constexpr Index kSmallestUsefulOrder = 64;
static_assert(15 * kSmallestUsefulOrder * kSmallestUsefulOrder * kSmallestUsefulOrder <
              kSmallestUsefulFlops);

// A quick first test, cheap enough for every call because it needs no State. Returns the reason if
// the call obviously stays on the host, and nothing if it needs a full decision.
// `needs_host_arithmetic` says that the program has set a rounding mode or a floating-point trap.
inline std::optional<Reason> plainly_for_host(std::span<const Work> work, Mode mode,
                                              bool needs_host_arithmetic = false) {
  if (mode == Mode::host) return Reason::host_mode;
  const double flops = total_flops(work);
  if (flops == 0) return Reason::nothing_to_multiply;
  if (mode == Mode::automatic && flops < kSmallestUsefulFlops) return Reason::too_small;
  if (needs_host_arithmetic) return Reason::host_arithmetic;
  return std::nullopt;
}

// Chooses between the host and one device for a call, as if the device could be started at no cost.
// StartPolicy weighs that cost afterwards. The function is pure: it reads no clock, environment or
// device.
Placement place(const Task& task, const State& state);

// Whether `backend`, which is predicted to be the slower, should get this call anyway. A back end
// that never gets a call could never show that it has become the faster. `time_to_ready`, the time
// to start it, is added to the cost of the try.
bool deserves_exploration(Backend backend, const Task& task, const Placement& placement,
                          const State& state, Seconds time_to_ready = 0);

}  // namespace offblas
