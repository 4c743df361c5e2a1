#include "offload/dispatch/dispatcher.hpp"

#include <fmt/format.h>

#include "heuristics/decision_cache.hpp"
#include "heuristics/pool_decision.hpp"
#include "host/spare_core.hpp"
#include "offload/device_blas/blas_routine.hpp"
#include "offload/transport/quiet_thread.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

using TurnResult = DeviceQueue::Turn::Result;

constinit thread_local DecisionCache decision_cache;

// A part cannot be forwarded.
Call part_of(const Call& call) { return {call.id, call.host}; }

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

void Dispatcher::device_opened(std::size_t index, const DeviceInfo& device) {
  static_assert(Channel::kMaxDevices <= 64);
  if (Ledger* ledger = report_.ledger()) ledger->add_device(index, device.name.view());
}

void Dispatcher::device_faulted() {
  if (Ledger* ledger = report_.ledger()) ledger->add_fault();
}

DevicePool& Dispatcher::pool() {
  DevicePool* current = pool_;
  if (current != nullptr) return *current;
  auto fresh = std::make_unique<DevicePool>(settings_, static_cast<DeviceObserver&>(*this), clock_);
  return pool_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

void Dispatcher::reset_in_child() {
  if (DevicePool* inherited = pool_.exchange(nullptr)) inherited->disown();
}

std::optional<Index> Dispatcher::run(const Routine& routine, const Call& call) {
  if (InsideHostBlas::now()) return run_on_host(routine, call);
  const auto key = cache_key(routine, call.host_routine, settings_);
  std::optional<Reason> reason = call.reason;
  if (!reason) reason = plainly_for_host(routine.work(), settings_.mode, needs_host_arithmetic());
  Tally tally;
  if (!reason && key) tally.was_cached = (reason = decision_cache.keeps_on_host(*key)).has_value();
  const bool is_logged = settings_.log.shows_calls();
  if (reason && !is_logged && !report_.is_on()) return run_on_host(routine, call);

  TimedCall timed(report_.ledger(), call.id);
  CallRecord record{call.id, reason, 0, 0, false, call.leading, routine.work()};
  // A guard would cost a small call more than it takes.
  if (reason && !is_logged && plainly_for_host(routine.work(), Mode::automatic)) {
    const std::optional<Index> info = run_on_host(routine, call);
    timed.end(record);
    return info;
  }

  Seconds start = 0;
  Placement placement;
  {
    const ThreadStateGuard guard;
    start = clock_();
    placement = reason ? Placement{{Target::host, *reason}} : place(routine, call.host);
  }
  const std::optional<Index> info = complete(routine, placement, call, tally);

  const ThreadStateGuard guard;
  const Decision& decision = placement.decision;
  const Seconds taken = clock_() - start;
  if (key && !reason && !tally.device_delivered) decision_cache.note(*key, decision.reason, taken);
  if (tally.device_delivered) has_used_a_device_ = true;
  record.on_host_for = tally.device_delivered ? std::nullopt : std::optional(decision.reason);
  record.was_emulated = tally.was_emulated;
  if (tally.device_delivered && decision.on_host > 0)
    record.saved = std::llround((decision.on_host - taken) * 1e9);
  timed.end(record);
  if (is_logged && timed.is_listed(tally.device_delivered)) log(routine, call, decision, tally);
  return info;
}

Dispatcher::Placement Dispatcher::place(const Routine& routine, const HostBlas& host) noexcept {
  Placement placement;
  try {
    decide_and_offload(routine, host, placement);
  } catch (const std::exception&) {
    placement = {};  // Out of memory, before anything was written.
  }
  return placement;
}

// It decides again only if the device that was chosen has changed, or is not to be had.
void Dispatcher::decide_and_offload(const Routine& routine, const HostBlas& host,
                                    Placement& placement) {
  DevicePool& devices = pool();
  std::vector<std::optional<Reason>> tried(devices.size());
  Decision& decision = placement.decision;
  for (bool is_screened = false, has_looked = false;;) {
    placement.seen = devices.snapshot(routine, host.kind, tried);
    decision = decide(routine, placement.seen.states);
    if (decision.looks_for_worker && !std::exchange(has_looked, true) &&
        devices[decision.device].look_for_worker(decision.on_host - decision.on_device))
      continue;
    const bool is_cut_up = decision.target == Target::halves;
    if (is_cut_up || (decision.wants_a_device() && !std::exchange(is_screened, true))) {
      if (const auto reason = routine.screen(host, is_cut_up)) {
        decision = {Target::host, *reason};
        return;
      }
    }
    DeviceQueue& queue = devices[decision.device];
    const DeviceState* device = placement.seen.states[decision.device].device;
    queue.follow(decision.start_advice(), routine.kernels());
    for (const StartAdvice& advice : decision.further_starts)
      devices[advice.device].follow(advice, routine.kernels());
    if (decision.reason == Reason::too_little_memory) {
      settings_.log.warn_once("running on the host: not even one tile fits in " +
                              std::to_string(device->limits.total) +
                              " bytes of device memory; raise OFFBLAS_DEVICE_MEMORY");
    }
    if (decision.target != Target::device && decision.target != Target::prepare) return;

    const DeviceQueue::Ticket ticket{device, decision.on_device, decision.patience};
    const DeviceQueue::Turn turn = decision.target == Target::prepare
                                       ? queue.prepare(ticket, routine.kernels())
                                       : queue.run(ticket, routine, *decision.plan);
    if (turn.result == TurnResult::busy) tried[decision.device] = Reason::device_busy;
    if (turn.result == TurnResult::failed_to_prepare) tried[decision.device] = Reason::device_fault;
    if (turn.result != TurnResult::ran) continue;
    placement.turn = turn;
    ThreadStateGuard::raise_in_caller(turn.outcome.raised_flags);
    if (turn.outcome.left_to_host || !turn.outcome.progress.has_begun()) {
      decision.reason = turn.outcome.left_to_host.value_or(
          turn.outcome.kind == FaultKind::busy ? Reason::device_busy : Reason::device_fault);
    }
    return;
  }
}

std::optional<Index> Dispatcher::complete(const Routine& routine, const Placement& placement,
                                          const Call& call, Tally& tally) {
  const Decision& decision = placement.decision;
  switch (decision.target) {
    case Target::slice: run_slices(*routine.divisible(), decision, part_of(call), tally); return 0;
    case Target::halves: return run_halves(routine, part_of(call), tally);
    case Target::shares:
      run_shares(*routine.divisible(), placement, part_of(call), tally);
      return 0;
    case Target::host:
    case Target::device:
    case Target::prepare: break;
  }
  const Progress progress = placement.turn ? placement.turn->outcome.progress : Progress{};
  tally.device_delivered |= progress.has_begun();
  tally.was_emulated |=
      progress.has_begun() && placement.turn && placement.turn->outcome.was_emulated;
  Index forwarded_info = 0;
  Call timed = part_of(call);
  if (call.forward) timed.forward = [&] { return forwarded_info = call.forward(); };
  const auto time = [this] {
    const ThreadStateGuard guard;
    return clock_();
  };
  const SpareCore spare(call.host.kind, decision.frees_a_core);
  const Seconds start = time();
  const std::optional<Index> info =
      run_on_host(routine, timed, decision.plan, progress, decision.offloads_inner_calls(routine));
  const ThreadStateGuard guard;
  learn(placement, clock_() - start, forwarded_info);
  return info;
}

void Dispatcher::learn(const Placement& placement, Seconds on_host, Index info) noexcept try {
  const auto& [decision, seen, turn] = placement;
  if (turn && turn->outcome.fault) return;
  // Such a call has run on both sides, and says nothing of how fast ordinary matrices are on
  // either.
  if (decision.reason == Reason::host_more_accurate) return;
  // Whatever the data has left to the host is part of the price of choosing the device.
  if (turn) {
    pool()[decision.device].learn(seen.calls, Backend::device,
                                  decision.modelled[index_of(Backend::device)],
                                  turn->seconds + on_host);
  }
  const bool was_typical = turn ? !turn->outcome.progress.has_begun() : decision.shows_host_speed;
  if (was_typical && info == 0)  // One that stops early says nothing.
    pool().learn_of_host(seen.calls, decision.modelled[index_of(Backend::host)], on_host);
} catch (const std::bad_alloc&) {
  // Only the lesson is lost.
}

// The host begins while the worker starts, and each time the rest is placed afresh.
void Dispatcher::run_slices(Problem rest, const Decision& first, const Call& call, Tally& tally) {
  Placement placement;
  for (const Decision* decision = &first;; decision = &placement.decision) {
    const auto parts = slice_and_rest(rest, decision->slice / decision->on_host).value();
    {
      const SpareCore spare(call.host.kind, decision->frees_a_core);
      run_on_host(BlasRoutine(parts[0]), call);
    }
    const BlasRoutine routine(rest = parts[1]);
    {
      const ThreadStateGuard guard;
      pool()[decision->device].wait_for_start(decision == &first ? first.pause : 0);
      placement = place(routine, call.host);
    }
    if (placement.decision.target != Target::slice) {
      complete(routine, placement, call, tally);
      return;
    }
  }
}

Index Dispatcher::run_halves(const Routine& routine, const Call& call, Tally& tally) {
  const auto run_part = [&](const Routine& part) {
    Placement placement;
    {
      const ThreadStateGuard guard;
      placement = place(part, call.host);
    }
    return complete(part, placement, call, tally).value_or(0);
  };
  if (routine.divisible() == nullptr) return routine.run_by_halves({call.host, std::ref(run_part)});
  Problem whole = *routine.divisible();
  if (whole.needs_alpha_first()) {
    run_on_host(BlasRoutine(scaling(whole.alpha, whole.c)), call);
    whole.alpha = 1;
  }
  for (const Problem& part : halves_of(whole)) {
    if (part.c.size() > 0) run_part(BlasRoutine(part));
  }
  return 0;
}

// Each device's share has a thread. The split assumed that the device was free, so none waits for
// its turn: that would delay the other parts.
void Dispatcher::run_shares(const Problem& whole, const Placement& placement, const Call& call,
                            Tally& tally) {
  const std::vector<Share>& shares = placement.decision.shares;
  DevicePool& devices = pool();
  std::vector<DeviceQueue::Turn> turns;
  std::vector<std::thread> threads;
  try {
    turns.assign(shares.size(), {TurnResult::busy});
    threads.reserve(shares.size());
  } catch (const std::bad_alloc&) {
    run_on_host(BlasRoutine(whole), call);
    return;
  }
  const auto is_hosts = [&](std::size_t i) { return shares[i].partner == devices.size(); };
  const auto run_on_device = [&](std::size_t i) noexcept {
    const auto& [partner, part, predicted, modelled, plan] = shares[i];
    try {
      if (plan)
        turns[i] = devices[partner].run({placement.seen.states[partner].device, predicted, 0},
                                        BlasRoutine(part), *plan);
    } catch (const std::bad_alloc&) {
      // Nothing of this part is written.
    }
  };
  {
    // No signal handler may leave the call while those threads write.
    const ThreadStateGuard guard;
    ThreadStateGuard::admit_unhandled_signals();
    for (std::size_t i = 0; i + 1 < shares.size(); ++i) {
      try {
        threads.push_back(quiet_thread("offblas-share", [&run_on_device, i] { run_on_device(i); }));
      } catch (const std::exception&) {
        run_on_device(i);  // There is no thread to be had.
      }
    }
    if (const std::size_t last = shares.size() - 1; is_hosts(last)) {
      const Seconds start = clock_();
      std::feclearexcept(kReportedFlags);
      run_on_host(BlasRoutine(shares[last].part), call);
      ThreadStateGuard::raise_in_caller(std::fetestexcept(kReportedFlags));
      turns[last] = {TurnResult::ran, {}, clock_() - start};
    } else {
      run_on_device(last);
    }
    for (std::thread& thread : threads) thread.join();
  }
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (is_hosts(i)) continue;
    const DeviceSession::Outcome& outcome = turns[i].outcome;
    tally.device_delivered |= outcome.progress.has_begun();
    tally.was_emulated |= outcome.progress.has_begun() && outcome.was_emulated;
    ThreadStateGuard::raise_in_caller(outcome.raised_flags);
    run_on_host(BlasRoutine(shares[i].part), call, shares[i].plan, outcome.progress);
  }
  const ThreadStateGuard guard;
  learn_of_shares(placement, turns, tally);
}

void Dispatcher::learn_of_shares(const Placement& placement,
                                 std::span<const DeviceQueue::Turn> turns, Tally& tally) noexcept
    try {
  DevicePool& devices = pool();
  const CallClass& calls = placement.seen.calls;
  const Seconds longest = std::ranges::max(turns, {}, &DeviceQueue::Turn::seconds).seconds;
  for (std::size_t i = 0; i < devices.size(); ++i) devices[i].learn_of_shared_call(calls, longest);
  for (std::size_t i = 0; i < turns.size(); ++i) {
    const Share& share = placement.decision.shares[i];
    const bool is_hosts = share.partner == devices.size();
    if (is_hosts) {
      devices.learn_of_host(calls.when_shared(), share.modelled, turns[i].seconds);
    } else if (turns[i].outcome.progress.is_complete) {
      devices[share.partner].learn(calls.when_shared(), Backend::device, share.modelled,
                                   turns[i].seconds);
    }
    if (!settings_.log.shows_calls()) continue;
    tally.shares +=
        fmt::format("; {}x{} on {} in {:.3f} ms", share.part.m(), share.part.n(),
                    is_hosts              ? "the host"
                    : devices.size() == 1 ? "the device"
                                          : "device " + devices[share.partner].settings().device,
                    1e3 * turns[i].seconds);
  }
} catch (const std::bad_alloc&) {
  // Only the lesson is lost.
}

void Dispatcher::log(const Routine& routine, const Call& call, const Decision& decision,
                     const Tally& tally) const noexcept try {
  if (decision.reason == Reason::workspace_query)
    return settings_.log.trace(fmt::format("{}: {}", call.id.name, describe(decision.reason)));
  const std::span<const Work> work = routine.work();
  std::string line = fmt::format("{} {}x{}x{}", call.id.name, work[0].m, work[0].n, work[0].k);
  if (work.size() > 1) {
    line += routine.is_lapack()
                ? fmt::format(", then {}x{}x{}", work.back().m, work.back().n, work.back().k)
                : fmt::format(" and {} more groups", work.size() - 1);
  }
  if (work.size() == 1 && work[0].count != 1) line += fmt::format(", {} times", work[0].count);
  line += fmt::format(": {} ({}",
                      !tally.device_delivered            ? "host"
                      : decision.target == Target::slice ? "host, then device"
                                                         : "device",
                      describe(decision.reason));
  if (tally.was_cached) line += "; the host has just been quick on a call as large";
  if (decision.on_host > 0)
    line += fmt::format("; predicted {:.3f} ms on the host", decision.on_host * 1e3);
  // Without a plan, the device's time is only a hope: there may not even be one.
  if (decision.on_host > 0 && decision.plan)
    line += fmt::format(", {:.3f} on the device", decision.on_device * 1e3);
  if (tally.device_delivered && decision.plan) line += "; " + describe(*decision.plan);
  settings_.log.trace(line + tally.shares + ")");
} catch (const std::exception&) {
  // Only the line is lost.
}

}  // namespace offblas
