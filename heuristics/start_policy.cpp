#include "heuristics/start_policy.hpp"

#include "problem/parts.hpp"

namespace offblas {
namespace {

// The assumed times to start a worker process and to compile its multiply kernels, while no device
// has been found and so no profile gives them.
constexpr Seconds kUsualStartSeconds = 0.4;
constexpr Seconds kUsualBuildSeconds = 0.9;

// The time to connect to a worker that already has its OpenCL context: if pinned transfer buffers
// are there to reuse, and if new ones must be pinned.
constexpr Seconds kAttachSeconds = 0.005, kAttachAndPinSeconds = 0.04;

// The time of the short measurement that a device gets when a precision is first used.
constexpr Seconds kCalibrationSeconds = 0.1;

// A call simply waits for a worker that will be ready sooner than this. Computing slices of the
// call on the host meanwhile would cost more than it gains.
constexpr Seconds kShortStartSeconds = 0.12;

// The shortest slice of a call that the host computes while it waits for the worker to start.
constexpr Seconds kMinSliceSeconds = 0.03;

// A host BLAS with this many threads is hardly slower with one less.
constexpr int kManyThreads = 8;

// A host BLAS gives up more than one thread only if it has this many for each.
constexpr int kThreadsPerFreedCore = 5;

// Whether the device's profile, measured or not, makes it slower than the host.
bool looks_weak(const Task& task, const State& state) {
  if (state.device == nullptr) return false;
  const Precision precision = task.kernels().precision;
  return state.device->units(precision).total_rate() < state.host.flops_rate[index_of(precision)];
}

}  // namespace

StartPolicy::StartPolicy(const Task& task, const State& state, const StartHistory& history)
    : task_(task), state_(state), history_(history) {
  const DeviceState* device = state.device;
  const Seconds cold_start = device != nullptr ? device->profile.start_seconds : kUsualStartSeconds;
  const Seconds build = device != nullptr ? device->profile.build_seconds : kUsualBuildSeconds;
  const std::size_t precision = index_of(task.kernels().precision);
  const SharedWorker& shared = history.shared_worker;
  const ProgramSet unloaded = task.kernels().missing_from(shared.built_programs);
  const bool is_running = state.worker == WorkerState::running;

  // The time of the start depends on how far a worker has already got: it may lack its context, or
  // only some programs, or only the calibration.
  start_time_ = is_running || shared.has_spare_rings ? kAttachSeconds : kAttachAndPinSeconds;
  if (!is_running && !shared.is_open) {
    start_time_ = cold_start;
  } else if (unloaded.any()) {
    start_time_ = std::max(start_time_, cold_start / 4);
  } else if (device == nullptr || !device->profile.precisions[precision].is_measured) {
    start_time_ += kCalibrationSeconds;
  }
  const ProgramSet unbuilt = unloaded & ~history.cached_programs[precision];
  programs_to_compile_ = static_cast<int>(unbuilt.count());
  for (const ProgramInfo& program : kPrograms) {
    if (unbuilt[index_of(program.id)]) build_time_ += program.relative_build_time * build;
  }
}

// Whether starting the worker in the background is now justified. `saving` is what a ready device
// would save on this call. `can_slice` says that the host can begin on the call in slices and hand
// the rest to the device.
bool StartPolicy::is_repaid(Seconds saving, bool can_slice) const {
  const SharedWorker& shared = history_.shared_worker;
  // Another program has already launched the worker, and so bears the cost of the start.
  if (shared.exists && (!shared.is_open || can_slice)) return true;
  // Recent programs would have gained from the device too. A program that has been run twice will
  // probably be run again, and the worker stays alive for that next run.
  if (4 * history_.others_savings > start_time_) return true;
  // A cheap start takes about an eighth of the host's speed while it lasts. It is begun as soon as
  // the calls so far, this one included, would have saved twice that.
  if (is_start_cheap() && history_.forgone_savings + saving > time_to_ready() / 4) return true;
  // With a core to spare, compiling does not slow the host BLAS, and the cached kernels also serve
  // later programs, so only half of the build time counts.
  const bool has_spare_core = state_.host.threads < state_.cores || history_.can_free_core;
  return history_.forgone_savings > time_to_ready() / 2 ||
         (can_slice && saving > 1.5 * start_time_ + build_time_ / (has_spare_core ? 2 : 1));
}

// Whether the host BLAS hardly slows down while a worker starts beside it.
bool StartPolicy::is_start_cheap() const {
  return state_.host.threads >= kManyThreads &&
         (state_.host.threads < state_.cores || history_.can_free_core);
}

// Finds the starting worker a core when the host BLAS uses them all: the BLAS gives up a thread, or
// pauses, or both. BLAS threads wait for each other, so all of them crawl if one has to share its
// core with the worker.
void StartPolicy::make_room_for_start(Seconds saving, StartAdvice& advice) const {
  // Merely connecting to a worker keeps no core busy. Loading a cached program or calibrating does,
  // but so briefly that only a host with many threads gains by giving one up.
  const bool needs_room = is_start_cheap() ? time_to_ready() > kAttachAndPinSeconds
                                           : time_to_ready() >= kShortStartSeconds;
  if (state_.host.threads < state_.cores || !needs_room) return;
  if (history_.can_free_core && state_.host.threads > 1) {
    // The worker compiles several programs at a time, if it gets a core for each.
    advice.freed_cores =
        std::max(1, std::min(programs_to_compile_, state_.host.threads / kThreadsPerFreedCore));
    if (state_.host.threads >= kManyThreads) return;
  }
  if (advice.action == StartAdvice::Action::start_in_background && !looks_weak(task_, state_) &&
      saving > 1.5 * start_time_ + build_time_)
    advice.pause = 1.5 * time_to_ready();
}

// How long the host's next slice of the call should take while the worker starts. `on_host` is the
// host's time for the whole call. The host BLAS packs an operand anew for each slice, so slices are
// short only when the start is about to end.
// The result is zero if the host will finish the whole call well before the start can end.
Seconds StartPolicy::slice_seconds(Seconds on_host) const {
  const Seconds elapsed = history_.preparing_for;
  if (!history_.shared_worker.exists && elapsed + on_host < start_time_ / 2) return 0;
  const Seconds length = std::max(std::abs(time_to_ready() - elapsed) / 3, elapsed / 8);
  return std::max(kMinSliceSeconds, std::min(length, on_host / 2));
}

StartAdvice StartPolicy::advise(const Placement& placement) const {
  using enum StartAdvice::Action;
  const bool is_starting = state_.worker == WorkerState::preparing;
  if (placement.backend == Backend::host) {
    const bool has_lost_on_speed =
        placement.reason == Reason::host_faster || placement.reason == Reason::too_close;
    const bool explores =
        has_lost_on_speed && !is_starting &&
        deserves_exploration(Backend::device, task_, placement, state_, time_to_ready());
    return {explores ? start_in_background : none};
  }
  if (state_.mode == Mode::device || state_.reproducible) return {start_and_wait};

  const Seconds saving = placement.saving();
  // Looking for another process's worker takes several system calls, so the next look comes only
  // when the forgone savings have grown by half since the last.
  StartAdvice advice{.looks_for_worker =
                         state_.worker == WorkerState::stopped &&
                         history_.forgone_savings + saving >
                             std::max(kAttachSeconds, 1.5 * history_.savings_at_last_look)};
  const bool can_slice = task_.divisible() != nullptr && saving > 3 * kMinSliceSeconds &&
                         slice_and_rest(*task_.divisible(), 0);
  const bool is_short = time_to_ready() < kShortStartSeconds && !is_starting;
  if ((!can_slice || is_short) && saving > 1.5 * time_to_ready()) {
    advice.action = start_and_wait;
  } else if (!is_starting && !is_repaid(saving, can_slice)) {
    advice.forgone_saving = saving;
  } else {
    advice.action = is_starting ? none : start_in_background;
    advice.slice = can_slice ? slice_seconds(placement.on_host.corrected) : 0;
    make_room_for_start(saving, advice);
  }
  return advice;
}

}  // namespace offblas
