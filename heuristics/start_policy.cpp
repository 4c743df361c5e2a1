#include "heuristics/start_policy.hpp"

#include "problem/parts.hpp"

namespace offblas {
namespace {

// For a device that has not been found yet.
constexpr Seconds kUsualStartSeconds = 0.4;
constexpr Seconds kUsualBuildSeconds = 0.9;

// Joining a worker that has its context, with rings that an earlier client left, or with new ones.
constexpr Seconds kAttachSeconds = 0.005, kAttachAndPinSeconds = 0.04;
constexpr Seconds kCalibrationSeconds = 0.1;

// A start as short as this is waited for: slices of the call would cost more than they give.
constexpr Seconds kShortStartSeconds = 0.12;
constexpr Seconds kMinSliceSeconds = 0.03;

// A host BLAS with this many threads is hardly slower with one less.
constexpr int kManyThreads = 8;

// Whether the device's profile, measured or not, makes it slower than the host.
bool looks_weak(const Task& task, const State& state) {
  if (state.device == nullptr) return false;
  const Precision precision = task.kernels().precision;
  const auto [count, flops_rate] = state.device->units(precision);
  return static_cast<double>(count) * flops_rate < state.host.flops_rate[index_of(precision)];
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

  start_ = is_running || shared.has_spare_rings ? kAttachSeconds : kAttachAndPinSeconds;
  if (!is_running && !shared.is_open) {
    start_ = cold_start;
  } else if (unloaded.any()) {
    start_ = std::max(start_, cold_start / 4);
  } else if (device == nullptr || !device->profile.precisions[precision].is_measured) {
    start_ += kCalibrationSeconds;
  }
  const ProgramSet unbuilt = unloaded & ~history.cached_programs[precision];
  for (const ProgramInfo& program : kPrograms) {
    if (unbuilt[index_of(program.id)]) build_ += program.relative_build_time * build;
  }
}

bool StartPolicy::is_repaid(Seconds saving, bool can_slice) const {
  const SharedWorker& shared = history_.shared_worker;
  // Another program is paying for the start.
  if (shared.exists && (!shared.is_open || can_slice)) return true;
  // A program that has been run twice will be run again, and its worker stays for that.
  if (4 * history_.others_savings > start_) return true;
  // With a core to spare a start costs the host nothing, and its build also serves later programs.
  const bool has_spare_core = state_.host.threads < state_.cores || history_.can_free_core;
  return history_.forgone_savings > to_get_ready() / 2 ||
         (can_slice && saving > 1.5 * start_ + build_ / (has_spare_core ? 2 : 1));
}

// An OpenBLAS thread without work spins for a while, and a new process would find no idle core. So
// one thread is laid off shortly before the start is repaid.
bool StartPolicy::frees_core_ahead() const {
  constexpr Seconds kSpinSeconds = 0.1;
  return history_.can_free_core && state_.host.threads >= std::max(state_.cores, kManyThreads) &&
         to_get_ready() >= kShortStartSeconds &&
         history_.forgone_savings + kSpinSeconds > to_get_ready() / 2;
}

// The host's threads wait for each other, so if one shares its core with the worker, all crawl.
void StartPolicy::make_room_for_start(Seconds saving, StartAdvice& advice) const {
  if (state_.host.threads < state_.cores || to_get_ready() < kShortStartSeconds) return;
  advice.frees_a_core = history_.can_free_core && state_.host.threads > 1;
  if (advice.frees_a_core && state_.host.threads >= kManyThreads) return;
  if (advice.action == StartAdvice::Action::start_in_background && !looks_weak(task_, state_) &&
      saving > 1.5 * start_ + build_)
    advice.pause = 1.5 * to_get_ready();
}

// Each slice packs an operand anew, so slices are short only when the start is about to end.
Seconds StartPolicy::slice_seconds(Seconds on_host) const {
  const Seconds elapsed = history_.preparing_for;
  const Seconds length = std::max(std::abs(to_get_ready() - elapsed) / 3, elapsed / 8);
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
        deserves_exploration(Backend::device, task_, placement, state_, to_get_ready());
    return {explores ? start_in_background : none};
  }
  if (state_.mode == Mode::device || state_.reproducible) return {start_and_wait};

  const Seconds saving = placement.saving();
  // A look takes some system calls, so there are ever fewer as the savings grow.
  StartAdvice advice{.looks_for_worker =
                         state_.worker == WorkerState::stopped &&
                         history_.forgone_savings + saving >
                             std::max(kAttachSeconds, 1.5 * history_.savings_at_last_look)};
  const bool can_slice = task_.divisible() != nullptr && saving > 3 * kMinSliceSeconds &&
                         slice_and_rest(*task_.divisible(), 0);
  const bool is_short = to_get_ready() < kShortStartSeconds && !is_starting;
  if ((!can_slice || is_short) && saving > 1.5 * to_get_ready()) {
    advice.action = start_and_wait;
  } else if (!is_starting && !is_repaid(saving, can_slice)) {
    advice.forgone_saving = saving;
    advice.frees_a_core = saving > placement.on_device.corrected && frees_core_ahead();
  } else {
    advice.action = is_starting ? none : start_in_background;
    advice.slice = can_slice ? slice_seconds(placement.on_host.corrected) : 0;
    make_room_for_start(saving, advice);
  }
  return advice;
}

}  // namespace offblas
