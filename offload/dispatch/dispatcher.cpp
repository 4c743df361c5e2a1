#include "offload/dispatch/dispatcher.hpp"

#include <fmt/format.h>

#include "heuristics/decision_cache.hpp"
#include "host/binding/spinning_threads.hpp"
#include "host/spare_core.hpp"
#include "offload/dispatch/serial_allowance.hpp"

namespace offblas {
namespace {

using TurnResult = DeviceQueue::Turn::Result;

constinit thread_local DecisionCache decision_cache;

// The calls that the host's LAPACK makes may suit the device where the whole did not. That is not
// so if the data or the device's state has kept the whole on the host, unless the data needs only
// the host's method for the condensed matrix: the device can still reduce it and transform back.
bool offloads_inner_calls(const Task& task, const Placement& placement) {
  const Reason reason = placement.reason;
  if (reason == Reason::host_more_accurate) return true;
  return task.is_lapack() && placement.backend == Backend::host &&
         (reason == Reason::matrix_too_large || reason == Reason::unsupported_precision ||
          reason == Reason::host_faster || reason == Reason::too_close ||
          reason == Reason::exploration);
}

}  // namespace

std::optional<Index> run_on_host(const Routine& routine, const Call& call,
                                 const std::optional<DevicePlan>& plan, const Progress& progress,
                                 bool offloads_inner_calls) {
  std::optional<InsideHostBlas> inside;
  if (!offloads_inner_calls) inside.emplace();
  if (progress.has_begun() || !call.forward)
    return routine.finish(progress, plan ? &*plan : nullptr, call.host);
  call.forward();
  return std::nullopt;
}

DevicePool& Dispatcher::pool() {
  DevicePool* current = pool_;
  if (current != nullptr) return *current;
  auto fresh = std::make_unique<DevicePool>(settings_, report_, clock_);
  return pool_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

void Dispatcher::reset_in_child() {
  DevicePool* inherited = pool_.exchange(nullptr);
  if (inherited == nullptr) return;
  for (DeviceQueue& queue : inherited->queues) queue.disown();
}

// Whether the spinning threads of another copy of OpenBLAS would take cores that this call needs.
// They are left alone if the call needs no threads, or if there are cores enough for both.
bool Dispatcher::competes_for_cores(const Task& task, const Call& call) const {
  if (!OtherLibrariesRest::are_there_others() || call.reason || settings_.mode == Mode::host)
    return false;
  const DevicePool* devices = pool_;
  return devices != nullptr && host_uses_threads(task.work()) &&
         2 * call.host.kind.threads(devices->cores) - 1 > devices->cores;
}

std::optional<Index> Dispatcher::run(const Routine& routine, const Call& call) {
  if (InsideHostBlas::now()) return run_on_host(routine, call);
  const OtherLibrariesRest rest(call.host.kind.spin_timeout, competes_for_cores(routine, call));
  const auto key = cache_key(routine, call.host_routine, settings_);
  std::optional<Reason> reason = call.reason;
  if (!reason) reason = plainly_for_host(routine.work(), settings_.mode, needs_host_arithmetic());
  Tally tally;
  if (!reason && key) tally.was_cached = (reason = decision_cache.keeps_on_host(*key)).has_value();
  const bool is_logged = settings_.log.shows_calls();
  if (reason && !is_logged && !report_.is_on()) return run_on_host(routine, call);

  TimedCall timed(report_.ledger(), call.id);
  CallRecord record{
      .id = call.id, .host_reason = reason, .leading = call.leading, .work = routine.work()};
  // A tiny call is counted without a ThreadStateGuard, whose system calls would take longer than
  // the call.
  if (reason && !is_logged && plainly_for_host(routine.work(), Mode::automatic)) {
    const std::optional<Index> info = run_on_host(routine, call);
    timed.end(record);
    return info;
  }

  Seconds start = 0;
  Attempt made;
  {
    const ThreadStateGuard guard;
    start = clock_();
    made = reason ? Attempt{Decision{Placement{Backend::host, *reason}}}
                  : attempt_with_reuse(routine, call.host, tally.reuse);
  }
  const std::optional<Index> info =
      complete(made.resident_call ? *made.resident_call : routine, made, call, tally);
  const ThreadStateGuard guard;
  const Placement& placement = made.decision.placement;
  const Seconds taken = clock_() - start;
  if (key && !reason && !tally.device_delivered) decision_cache.note(*key, placement.reason, taken);
  if (tally.device_delivered) has_used_a_device_ = true;
  record.host_reason = tally.device_delivered ? std::nullopt : std::optional(placement.reason);
  record.was_emulated = tally.was_emulated;
  record.was_blocked = tally.was_blocked;
  record.reuse = tally.reuse;
  if (tally.reuse.forgone_nanoseconds > 0 &&
      (record.host_reason == Reason::host_faster || record.host_reason == Reason::too_close))
    record.host_reason = Reason::cannot_watch;
  if (tally.device_delivered) {
    const Seconds saved = placement.on_host.corrected - taken;
    if (placement.on_host.corrected > 0) record.saved = std::llround(saved * 1e9);
    // The allowance depends on measured times, which a reproducible run must not.
    if (!settings_.reproducible) SerialAllowance::renew(saved);
  }
  timed.end(record);
  if (is_logged && timed.is_listed(tally.device_delivered))
    log(routine, call, placement, tally, taken);
  return info;
}

// Decides where a call runs and, if that is a device, runs it there. The call is decided again only
// if the device that was chosen has changed, or is not to be had.
Dispatcher::Attempt Dispatcher::attempt(const Routine& routine, const HostBlas& host,
                                        std::size_t device_count) noexcept try {
  std::deque<DeviceQueue>& devices = pool().queues;
  std::vector<std::optional<Reason>> tried(devices.size());
  Attempt made;
  Decision& decision = made.decision;
  Placement& placement = decision.placement;
  for (bool is_screened = false, has_looked = false;;) {
    made.seen = pool().snapshot(routine, host.kind, tried);
    decision = decide(
        routine, std::span(made.seen.situations).first(std::min(device_count, devices.size())));
    DeviceQueue& queue = devices[decision.device];
    if (decision.start.looks_for_worker && !std::exchange(has_looked, true) &&
        queue.look_for_worker(placement.saving()))
      continue;
    const bool is_halved = placement.plan.split == Split::halves;
    const bool wants_device =
        !placement.is_whole_on(Backend::host) || decision.start.action != StartAdvice::Action::none;
    if (is_halved || (wants_device && !std::exchange(is_screened, true))) {
      if (const auto reason = routine.screen(host, is_halved)) {
        decision = {Placement{Backend::host, *reason}};
        return made;
      }
    }
    const DeviceState* device = made.seen.devices[decision.device].get();
    queue.follow_advice(decision.start, routine.kernels());
    for (const auto& [other, advice] : decision.further_starts)
      devices[other].follow_advice(advice, routine.kernels());
    if (placement.reason == Reason::too_little_memory) {
      settings_.log.warn_once("running on the host: not even one tile fits in " +
                              std::to_string(device->limits.total) +
                              " bytes of device memory; raise OFFBLAS_DEVICE_MEMORY");
    }
    if (!placement.is_whole_on(Backend::device)) return made;

    pool().waking.note_rest(rest_host_threads(host.kind.spin_timeout), clock_());
    const bool must_use_device = settings_.mode == Mode::device || settings_.reproducible;
    // The device is free for other calls while the host's threads wake.
    const Seconds waking = made.seen.situations[decision.device].state.waking;
    const DeviceQueue::Ticket ticket{.device = device,
                                     .expected = placement.on_device.corrected - waking,
                                     .patience = must_use_device ? INFINITY : placement.saving()};
    const DeviceQueue::Turn turn = decision.start.action == StartAdvice::Action::start_and_wait
                                       ? queue.prepare(ticket, routine.kernels())
                                       : queue.run(ticket, routine, *placement.plan.whole);
    if (turn.result == TurnResult::busy) tried[decision.device] = Reason::device_busy;
    if (turn.result == TurnResult::failed_to_prepare) tried[decision.device] = Reason::device_fault;
    if (turn.result != TurnResult::ran) continue;
    made.turn = turn;
    ThreadStateGuard::raise_in_caller(turn.outcome.raised_flags);
    if (turn.outcome.left_to_host || !turn.outcome.progress.has_begun()) {
      placement.reason = turn.outcome.left_to_host.value_or(
          turn.outcome.kind == FaultKind::busy ? Reason::device_busy : Reason::device_fault);
    }
    return made;
  }
} catch (const std::exception&) {
  return {};  // Memory has run out before anything was written, so the host takes the call.
}

// Runs the call's parts, or else has the host compute whatever no device has.
std::optional<Index> Dispatcher::complete(const Routine& routine, Attempt& attempt,
                                          const Call& call, Tally& tally) {
  const Placement& placement = attempt.decision.placement;
  if (call.forward && runs_composed(routine, attempt, call.host)) {
    if (const std::optional<Index> info = run_composed(routine, attempt, call, tally)) return info;
  }
  if (placement.plan.split != Split::none) return run_parts(routine, attempt, call.part(), tally);
  const Progress progress = attempt.turn ? attempt.turn->outcome.progress : Progress{};
  tally.device_delivered |= progress.has_begun();
  tally.was_emulated |= progress.has_begun() && attempt.turn && attempt.turn->outcome.was_emulated;
  Index forwarded_info = 0;
  Call timed = call.part();
  if (call.forward) timed.forward = [&] { return forwarded_info = call.forward(); };
  const SpareCore spare(call.host.kind, attempt.decision.start.freed_cores);
  const Seconds start = guarded_time();
  const std::optional<Index> info = run_on_host(routine, timed, placement.plan.whole, progress,
                                                offloads_inner_calls(routine, placement));
  const ThreadStateGuard guard;
  const Seconds on_host = clock_() - start;
  attempt.seconds = on_host + (attempt.turn ? attempt.turn->seconds : 0);
  learn(attempt, on_host, forwarded_info);
  return info;
}

void Dispatcher::learn(const Attempt& attempt, Seconds on_host, Index info) noexcept try {
  const Decision& decision = attempt.decision;
  const DevicePool::Snapshot& seen = attempt.seen;
  const std::optional<DeviceQueue::Turn>& turn = attempt.turn;
  const Placement& placement = decision.placement;
  if (turn && turn->outcome.fault) return;
  // A call that needs the host's method has run on both sides, and says nothing of how fast
  // ordinary matrices are on either.
  if (placement.reason == Reason::host_more_accurate) return;
  // If the device declined the data, the host's fallback time is charged to the device.
  if (turn && !attempt.has_made_copy)
    pool().queues[decision.device].learn(seen.calls, Backend::device, placement.on_device.modelled,
                                         attempt.seconds);
  // The host's time is typical only of a whole call that did not stop early, while no start of a
  // worker slowed the host down.
  if (placement.on_host.modelled == 0 || info != 0) return;
  const bool was_slowed = decision.start.action != StartAdvice::Action::none ||
                          decision.start.freed_cores > 0 ||
                          seen.situations[decision.device].state.worker == WorkerState::preparing;
  if (turn ? turn->outcome.progress.has_begun() : was_slowed) return;
  // Each device is compared with the host by itself, so all of them learn the host's time.
  for (DeviceQueue& queue : pool().queues)
    queue.learn(seen.calls, Backend::host, placement.on_host.modelled, on_host);
  if (attempt.resident_class)
    pool().queues.front().learn(*attempt.resident_class, Backend::host, placement.on_host.modelled,
                                on_host);
} catch (const std::bad_alloc&) {
  // Without memory this call's time is not learned from, which harms nothing else.
}

void Dispatcher::log(const Routine& routine, const Call& call, const Placement& placement,
                     const Tally& tally, Seconds taken) const noexcept try {
  if (placement.reason == Reason::workspace_query)
    return settings_.log.trace(fmt::format("{}: {}", call.id.name, describe(placement.reason)));
  const std::span<const Work> work = routine.work();
  std::string line = fmt::format("{} {}x{}x{}", call.id.name, work[0].m, work[0].n, work[0].k);
  if (work.size() > 1) {
    line += routine.is_lapack()
                ? fmt::format(", then {}x{}x{}", work.back().m, work.back().n, work.back().k)
                : fmt::format(" and {} more groups", work.size() - 1);
  }
  if (work.size() == 1 && work[0].count != 1) line += fmt::format(", {} times", work[0].count);
  line += fmt::format(": {} ({}",
                      !tally.device_delivered                 ? "host"
                      : placement.plan.split == Split::slices ? "host, then device"
                                                              : "device",
                      describe(placement.reason));
  if (tally.was_blocked) line += "; in blocked form";
  if (tally.reuse.was_resident) line += "; resident";
  if (tally.reuse.obstacle)
    line += fmt::format("; not resident, since {}", describe(*tally.reuse.obstacle));
  if (tally.was_cached) line += "; the host has just been quick on a call as large";
  if (placement.on_host.corrected > 0)
    line += fmt::format("; predicted {:.3f} ms on the host", placement.on_host.corrected * 1e3);
  // Without a plan, the device's time is only an optimistic guess, and there may not even be a
  // device. So it is not logged.
  if (placement.on_host.corrected > 0 && placement.plan.whole)
    line += fmt::format(", {:.3f} on the device", placement.on_device.corrected * 1e3);
  if (tally.device_delivered && placement.plan.whole)
    line += "; " + describe(*placement.plan.whole);
  settings_.log.trace(fmt::format("{}{}), took {:.3f} ms", line, tally.parts, taken * 1e3));
} catch (const std::exception&) {
  // Without memory this line of the log is dropped.
}

}  // namespace offblas
