// How the Dispatcher runs a call that has been split into halves, slices or shares.

#include <fmt/format.h>

#include "host/binding/spinning_threads.hpp"
#include "offload/device_blas/blas_routine.hpp"
#include "offload/dispatch/dispatcher.hpp"
#include "offload/transport/quiet_thread.hpp"

namespace offblas {

// Each part goes the way of a whole call: it is placed unless the plan has done that, a device may
// run it, and the host completes it. Shares differ only in that their devices run side by side.
Index Dispatcher::run_parts(const Routine& routine, Attempt& whole, const Call& call,
                            Tally& tally) {
  const auto attempt_part = [&](const Routine& part) {
    const ThreadStateGuard guard;
    // After a first slice, the host may make way for the worker's start.
    if (const Seconds pause = std::exchange(whole.decision.start.pause, 0); pause > 0) {
      rest_host_threads(call.host.kind.spin_timeout);
      pool().queues[whole.decision.device].wait_for_start(pause);
    }
    return attempt(part, call.host);
  };
  const auto run_lapack_part = [&](const Routine& part) {
    Attempt made = attempt_part(part);
    return complete(part, made, call, tally).value_or(0);
  };
  if (routine.is_lapack()) return routine.run_by_halves({call.host, std::ref(run_lapack_part)});

  // The rest behind a slice is often sliced again. This loop does that, where recursion could
  // overflow a small stack.
  Attempt rest;
  Problem problem = *routine.divisible();
  for (const Attempt* split = &whole;; split = &rest) {
    const Plan& plan = split->decision.placement.plan;
    std::vector<Attempt> attempts = attempts_of_parts(*split);
    if (attempts.empty()) return run_on_host(BlasRoutine(problem), call).value_or(0);
    if (plan.split == Split::shares) {
      run_shares(plan.parts, attempts, call, tally);
      return 0;
    }
    bool is_rest_sliced = false;
    for (std::size_t i = 0; i < attempts.size(); ++i) {
      const BlasRoutine part(plan.parts[i].problem);
      if (!plan.parts[i].backend) attempts[i] = attempt_part(part);
      is_rest_sliced =
          i + 1 == attempts.size() && attempts[i].decision.placement.plan.split == Split::slices;
      if (!is_rest_sliced) complete(part, attempts[i], call, tally);
    }
    if (!is_rest_sliced) return 0;
    problem = plan.parts.back().problem;
    rest = std::move(attempts.back());
  }
}

// Runs all shares at once, and then has the host complete any that a device has not.
void Dispatcher::run_shares(std::span<const Part> parts, std::span<Attempt> attempts,
                            const Call& call, Tally& tally) {
  offload_side_by_side(parts, attempts, call, tally);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].backend == Backend::device)
      complete(BlasRoutine(parts[i].problem), attempts[i], call, tally);
  }
  note_shares(parts, attempts, tally);
}

// Returns an attempt for each part, which holds the placement that the plan has made for that part,
// if it has. The list is empty if memory runs out.
std::vector<Dispatcher::Attempt> Dispatcher::attempts_of_parts(const Attempt& whole) try {
  const ThreadStateGuard guard;
  const Plan& plan = whole.decision.placement.plan;
  std::vector<Attempt> attempts;
  for (const Part& part : plan.parts) {
    Attempt& own = attempts.emplace_back(Attempt{Decision{.device = part.device}});
    if (!part.backend) continue;
    own.seen = whole.seen;
    Placement& placement = own.decision.placement;
    placement.backend = *part.backend;
    (placement.backend == Backend::host ? placement.on_host : placement.on_device) = part.time;
    placement.plan.whole = part.plan;
    own.seen.calls = whole.seen.calls.when_shared();
    own.decision.start.freed_cores =
        plan.split == Split::slices ? whole.decision.start.freed_cores : 0;
  }
  return attempts;
} catch (const std::bad_alloc&) {
  return {};
}

// Each device's share has a thread, and this thread takes the last share. The split assumed that
// the devices were free, so no share waits for its turn: that would delay the others.
void Dispatcher::offload_side_by_side(std::span<const Part> parts, std::span<Attempt> attempts,
                                      const Call& call, Tally& tally) {
  const auto offload = [&](std::size_t i) noexcept {
    const auto& [placement, device, start, further_starts] = attempts[i].decision;
    if (!placement.plan.whole) return;
    try {
      const DeviceQueue::Ticket ticket{.device = attempts[i].seen.devices[device].get(),
                                       .expected = placement.on_device.corrected,
                                       .patience = 0};
      const DeviceQueue::Turn turn =
          pool().queues[device].run(ticket, BlasRoutine(parts[i].problem), *placement.plan.whole);
      if (turn.result == DeviceQueue::Turn::Result::ran) attempts[i].turn = turn;
    } catch (const std::bad_alloc&) {
      // Nothing of this part is written, so the host will compute it.
    }
  };
  // No signal handler may leave the call while those threads write.
  const ThreadStateGuard guard;
  ThreadStateGuard::admit_unhandled_signals();
  std::array<std::thread, Channel::kMaxDevices> threads;
  const std::size_t last = parts.size() - 1;
  for (std::size_t i = 0; i < last; ++i) {
    try {
      threads[i] = quiet_thread("offblas-share", [&offload, i] { offload(i); });
    } catch (const std::exception&) {
      offload(i);  // There is no thread to be had.
    }
  }
  if (attempts[last].decision.placement.backend == Backend::host) {
    std::feclearexcept(kReportedFlags);
    complete(BlasRoutine(parts[last].problem), attempts[last], call, tally);
    ThreadStateGuard::raise_in_caller(std::fetestexcept(kReportedFlags));
  } else {
    offload(last);
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i < last && threads[i].joinable()) threads[i].join();
    if (const auto& turn = attempts[i].turn)
      ThreadStateGuard::raise_in_caller(turn->outcome.raised_flags);
  }
}

// Tells the online correction that neither back end had this call alone, and the log who had what.
void Dispatcher::note_shares(std::span<const Part> parts, std::span<const Attempt> attempts,
                             Tally& tally) noexcept try {
  const ThreadStateGuard guard;
  std::deque<DeviceQueue>& devices = pool().queues;
  CallClass calls = attempts.front().seen.calls;
  calls.is_shared = false;
  const Seconds longest = std::ranges::max_element(attempts, {}, &Attempt::seconds)->seconds;
  for (DeviceQueue& device : devices) device.learn_of_shared_call(calls, longest);
  for (std::size_t i = 0; settings_.log.shows_calls() && i < parts.size(); ++i) {
    const std::string where = attempts[i].decision.placement.backend == Backend::host ? "the host"
                              : devices.size() == 1
                                  ? "the device"
                                  : "device " + devices[parts[i].device].settings().device;
    tally.parts += fmt::format("; {}x{} on {} in {:.3f} ms", parts[i].problem.m(),
                               parts[i].problem.n(), where, 1e3 * attempts[i].seconds);
  }
} catch (const std::bad_alloc&) {
  // Without memory the shares' times are neither learned from nor logged. The result is complete.
}

}  // namespace offblas
