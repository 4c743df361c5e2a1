// How the Dispatcher finds the operands of a call that keep coming back, and runs the call with
// their copies on the device.

#include "offload/device_blas/resident/resident_call.hpp"
#include "offload/dispatch/dispatcher.hpp"

namespace offblas {

Dispatcher::Attempt Dispatcher::attempt_with_reuse(const Routine& routine, const HostBlas& host,
                                                   Reuse& reuse) noexcept {
  // Whether a copy is there depends on timing, and its kernels round differently. So a reproducible
  // run keeps none.
  const OperandViews views = settings_.keeps_resident && !settings_.reproducible
                                 ? reusable_operands(routine, least_resident_bytes(settings_.mode))
                                 : OperandViews{};
  std::optional<CallClass> resident_class;
  try {
    if (views[0] || views[1]) {
      if (auto made = attempt_resident(routine, host, views, reuse, resident_class))
        return std::move(*made);
    }
  } catch (const std::exception&) {
    // Memory or threads have run out before anything was written, so the call goes the usual way.
  }
  Attempt made = attempt(routine, host);
  made.resident_class = resident_class;
  return made;
}

// Returns nothing if the call is to be decided as it came, with nothing written so far.
std::optional<Dispatcher::Attempt> Dispatcher::attempt_resident(
    const Routine& routine, const HostBlas& host, const OperandViews& views, Reuse& reuse,
    std::optional<CallClass>& resident_class) {
  ResidentCache& cache = pool().resident;
  const std::vector<std::optional<Reason>> untried(pool().queues.size());
  const Problem* problem = routine.divisible();
  const bool is_thin =
      problem == nullptr || std::min(problem->m(), problem->n()) <= kMostVectorsOfThinCall;
  ResidentOperands operands;
  bool makes_copy = false;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (!views[i]) continue;
    const MatrixView& view = *views[i];
    ResidentCache::Use use = cache.note_use(view);
    reuse.uses = std::max(reuse.uses, use.count);
    // Taking the probe sums of a block lasts as long as a thin call on the host. So a block waits
    // until it comes back, which a random mini-batch never does.
    if (use.is_new_block && is_thin && settings_.mode != Mode::device) continue;
    // A call that is not thin is weighed even if the copy exists, since sharing it may be faster.
    if (use.copy ? !is_thin : use.count > 1) {
      const DevicePool::Snapshot as_it_came = pool().snapshot(routine, host.kind, untried);
      const DevicePool::Snapshot resident =
          pool().snapshot(with_resident(routine, i, view), host.kind, untried);
      resident_class = resident.calls;
      const State& state = resident.situations.front().state;
      // A call that is not thin may be shared among several devices, which a resident call never
      // is.
      const bool could_be_shared = untried.size() > 1 && !is_thin;
      const auto gain = could_be_shared ? std::nullopt
                                        : resident_gain(routine, i, view, state,
                                                        as_it_came.situations.front().state);
      if (!gain) continue;
      if (use.copy) {
        operands.at(i) = {view, use.copy};
        continue;
      }
      cache.advance(use, *gain, settings_.mode,
                    state.device != nullptr ? state.device->profile.pipeline.idle_seconds
                                            : kUsualIdleSeconds);
      if (use.obstacle) {
        reuse.obstacle = use.obstacle;
        reuse.forgone_nanoseconds = std::llround(gain->per_call * 1e9);
      }
      makes_copy |= use.copy != nullptr;
    }
    operands.at(i) = {view, use.copy};
  }
  if (!operands[0].copy && !operands[1].copy) return std::nullopt;

  const auto call = std::make_shared<ResidentCall>(routine, host, operands);
  Attempt made = attempt(*call, host, /*device_count=*/1);
  resident_class = made.seen.calls;
  reuse.was_resident = made.turn && made.turn->outcome.progress.has_begun();
  // After a fault the host finishes the call. A try of the host must not end up on the device
  // either.
  const bool is_settled = reuse.was_resident || (made.turn && made.turn->outcome.fault) ||
                          made.decision.placement.reason == Reason::exploration;
  if (!is_settled) {
    // If the proof has failed, this call is the first use of the matrix's new contents.
    for (const auto& [view, copy] : operands) {
      if (copy && copy->is_lost) reuse.uses = cache.note_use(view).count;
    }
    return std::nullopt;
  }
  made.resident_call = call;
  made.has_made_copy = makes_copy;
  return made;
}

}  // namespace offblas
