#include "heuristics/worker_start.hpp"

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

// So many of the host's threads hardly miss one.
constexpr int kManyThreads = 8;

// Going by its profile, measured or not.
bool looks_weak(const Task& task, const State& state) {
  if (state.device == nullptr) return false;
  const Precision precision = task.kernels().precision;
  const auto [count, flops_rate] = state.device->units(precision);
  return static_cast<double>(count) * flops_rate < state.host.flops_rate[index_of(precision)];
}

Seconds savings_that_repay(const StartCost& cost) { return (cost.start + cost.build) / 2; }

bool is_repaid(const StartCost& cost, Seconds saving, bool can_slice, const State& state) {
  const auto [start, build] = cost;
  const SharedWorker& shared = state.shared_worker;
  // Another program is paying for it.
  if (shared.exists && (!shared.is_open || can_slice)) return true;
  // A program that has been run twice will be run again, and its worker stays for that.
  if (4 * state.others_savings > start) return true;
  // With a core to spare a start costs the host nothing, and its build also serves later programs.
  const bool has_spare_core = state.host.threads < state.cores || state.can_free_core;
  return state.forgone_savings > savings_that_repay(cost) ||
         (can_slice && saving > 1.5 * start + build / (has_spare_core ? 2 : 1));
}

// The host's threads wait for each other, so if one shares its core with the worker, all crawl.
void make_room_for_start(const Task& task, Decision& decision, const StartCost& cost,
                         const State& state) {
  const auto [start, build] = cost;
  if (state.host.threads < state.cores || start + build < kShortStartSeconds) return;
  decision.frees_a_core = state.can_free_core && state.host.threads > 1;
  if (decision.frees_a_core && state.host.threads >= kManyThreads) return;
  if (decision.prepares_in_background && !looks_weak(task, state) &&
      decision.on_host - decision.on_device > 1.5 * start + build)
    decision.pause = 1.5 * (start + build);
}

// An OpenBLAS thread without work spins for a while, and a new process would find no idle core.
bool frees_core_ahead(const StartCost& cost, const State& state) {
  constexpr Seconds kSpinSeconds = 0.1;
  return state.can_free_core && state.host.threads >= std::max(state.cores, kManyThreads) &&
         cost.start + cost.build >= kShortStartSeconds &&
         state.forgone_savings + kSpinSeconds > savings_that_repay(cost);
}

// Each slice packs an operand anew, so slices are short only when the start is about to end.
Seconds slice_seconds(const StartCost& cost, Seconds on_host, const State& state) {
  const Seconds elapsed = state.preparing_for;
  const Seconds length = std::max(std::abs(cost.start + cost.build - elapsed) / 3, elapsed / 8);
  return std::max(kMinSliceSeconds, std::min(length, on_host / 2));
}

}  // namespace

StartCost start_cost(const Task& task, const State& state) {
  const DeviceState* device = state.device;
  const Seconds start = device != nullptr ? device->profile.start_seconds : kUsualStartSeconds;
  const Seconds build = device != nullptr ? device->profile.build_seconds : kUsualBuildSeconds;
  const RequiredKernels kernels = task.kernels();
  const std::size_t precision = index_of(kernels.precision);
  const SharedWorker& shared = state.shared_worker;
  const ProgramSet unloaded = kernels.missing_from(shared.built_programs);
  const bool is_running = state.worker == WorkerState::running;

  StartCost cost{is_running || shared.has_spare_rings ? kAttachSeconds : kAttachAndPinSeconds, 0};
  if (!is_running && !shared.is_open) {
    cost.start = start;
  } else if (unloaded.any()) {
    cost.start = std::max(cost.start, start / 4);
  } else if (device == nullptr || !device->profile.precisions[precision].is_measured) {
    cost.start += kCalibrationSeconds;
  }
  const ProgramSet unbuilt = unloaded & ~state.cached_programs[precision];
  for (const ProgramInfo& program : kPrograms) {
    if (unbuilt[index_of(program.id)]) cost.build += program.relative_build_time * build;
  }
  return cost;
}

Decision weigh_start(const Task& task, Decision decision, const State& state) {
  const StartCost cost = start_cost(task, state);
  const Seconds to_get_ready = cost.start + cost.build;
  const Seconds saving = decision.on_host - decision.on_device;
  const bool is_starting = state.worker == WorkerState::preparing;
  // A look takes some system calls, so there are ever fewer as the savings grow.
  decision.looks_for_worker =
      state.worker == WorkerState::stopped &&
      state.forgone_savings + saving > std::max(kAttachSeconds, 1.5 * state.savings_at_last_look);
  const bool can_slice = task.divisible() != nullptr && saving > 3 * kMinSliceSeconds &&
                         slice_and_rest(*task.divisible(), 0);
  const bool is_short = to_get_ready < kShortStartSeconds && !is_starting;
  if ((!can_slice || is_short) && saving > 1.5 * to_get_ready) {
    decision.target = Target::prepare;
    decision.reason = Reason::device_faster;
  } else if (!is_starting && !is_repaid(cost, saving, can_slice, state)) {
    decision.target = Target::host;
    decision.reason = Reason::start_not_repaid;
    decision.frees_a_core = saving > decision.on_device && frees_core_ahead(cost, state);
  } else {
    decision.target = can_slice ? Target::slice : Target::host;
    decision.reason = Reason::device_starting;
    decision.prepares_in_background = !is_starting;
    decision.slice = slice_seconds(cost, decision.on_host, state);
    make_room_for_start(task, decision, cost, state);
  }
  return decision;
}

}  // namespace offblas
