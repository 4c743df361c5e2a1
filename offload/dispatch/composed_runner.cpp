// How the Dispatcher runs a routine that is composed of other calls, and the blocked form of a
// routine that is unblocked in the host's library.

#include <fmt/format.h>

#include "host/spare_core.hpp"
#include "offload/device_blas/lapack_routine.hpp"
#include "offload/dispatch/dispatcher.hpp"

namespace offblas {
namespace {

// Whether a call stays on the host only because the device is absent, not ready or slower. For any
// other reason the call, its data or the user asks for the host's own routine.
bool is_for_lack_of_a_faster_device(Reason reason) {
  constexpr std::array kReasons{Reason::no_device,         Reason::device_busy,
                                Reason::device_fault,      Reason::backing_off,
                                Reason::start_not_repaid,  Reason::device_starting,
                                Reason::too_little_memory, Reason::unsupported_precision,
                                Reason::matrix_too_large,  Reason::host_faster,
                                Reason::too_close,         Reason::exploration};
  return std::ranges::count(kReasons, reason) != 0;
}

// Adds to a line of the log where one stage of a composed routine ran, why, and for how long.
void describe_stage(const Work& stage, const Placement& placement, bool ran_on_device,
                    Seconds seconds, std::string& line) noexcept try {
  const ThreadStateGuard guard;
  line += fmt::format("; {} on the {} in {:.3f} ms", kFamilyNames[index_of(stage.family)],
                      ran_on_device ? "device" : "host", 1e3 * seconds);
  if (!ran_on_device) line += fmt::format(" [{}]", describe(placement.reason));
} catch (const std::exception&) {
  // Without memory the stage is left out of the log.
}

}  // namespace

bool Dispatcher::runs_composed(const Routine& routine, const Attempt& attempt,
                               const HostBlas& host) {
  const Placement& placement = attempt.decision.placement;
  if (placement.plan.split != Split::none) return routine.is_composed();
  if (attempt.turn && attempt.turn->outcome.progress.has_begun()) return false;
  return is_for_lack_of_a_faster_device(placement.reason) && routine.has_blocked_form(host);
}

// Returns `info`. If the routine declines the data, this function returns nothing, and places the
// untouched call on the host.
std::optional<Index> Dispatcher::run_composed(const Routine& routine, Attempt& whole,
                                              const Call& call, Tally& tally) {
  Placement& placement = whole.decision.placement;
  const bool places_parts = placement.plan.split != Split::none;
  // If no part reaches a device, the report gives the reason of the largest one.
  double most_flops = 0;
  Reason reason_of_largest = Reason::host_faster;
  const auto run_placed_part = [&](const Routine& part) {
    Attempt made;
    {
      const ThreadStateGuard guard;
      made = attempt(part, call.host);
    }
    if (const double flops = part.work().front().flops; flops > most_flops) {
      most_flops = flops;
      reason_of_largest = made.decision.placement.reason;
    }
    const Index info = complete(part, made, call.part(), tally).value_or(0);
    // BLAS calls are left out, since a routine may make hundreds. So are stages that were halved.
    const Placement& placed = made.decision.placement;
    if (settings_.log.shows_calls() && part.is_lapack() && placed.plan.split == Split::none) {
      describe_stage(part.work().front(), placed,
                     made.turn && made.turn->outcome.progress.has_begun(), made.seconds,
                     tally.parts);
    }
    return info;
  };

  Composition outcome{.declined = Reason::too_little_host_memory};
  const SpareCore spare(call.host.kind, whole.decision.start.freed_cores);
  const Seconds start = guarded_time();
  try {
    const InsideHostBlas inside;
    if (const auto reason = routine.screen(call.host, /*is_cut_up=*/true)) {
      outcome.declined = reason;
    } else {
      outcome = routine.compose(places_parts ? Parts{call.host, std::ref(run_placed_part)}
                                             : parts_on_host(call.host));
    }
  } catch (const std::bad_alloc&) {
    // Nothing has been written, and the host's own routine needs no further memory.
  }

  const ThreadStateGuard guard;
  const Seconds taken = clock_() - start;
  whole.seconds = taken + (whole.turn ? whole.turn->seconds : 0);
  if (!places_parts && !outcome.declined) learn(whole, taken, outcome.info);
  if (places_parts && placement.on_device.modelled > 0) {
    // If the data was declined, the host's time for the call is charged to the device too.
    const Seconds charged = taken + (outcome.declined ? placement.on_host.corrected : 0);
    pool().queues[whole.decision.device].learn(whole.seen.calls, Backend::device,
                                               placement.on_device.modelled, charged);
  }
  if (outcome.declined) {
    whole = {Decision{Placement{Backend::host, *outcome.declined}}};
    tally.device_delivered = tally.was_emulated = false;
    return std::nullopt;
  }
  tally.was_blocked = !tally.device_delivered;
  if (places_parts && !tally.device_delivered) placement.reason = reason_of_largest;
  return outcome.info;
}

}  // namespace offblas
