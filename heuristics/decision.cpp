#include "heuristics/decision.hpp"

#include "heuristics/sharing.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

// Whether the decision's device cannot take this call at all, so that the process's next device
// should be considered.
bool is_ruled_out(const Decision& decision) {
  const Reason reason = decision.placement.reason;
  return reason == Reason::no_device || reason == Reason::backing_off ||
         reason == Reason::device_busy || reason == Reason::device_fault ||
         reason == Reason::unsupported_precision;
}

// Whether the call may be divided among several devices, or between a device and the host. Which
// devices are ready depends on timing, so a reproducible run never divides a call.
bool may_share(const Task& task, std::span<const Situation> pool) {
  const Problem* problem = task.divisible();
  const State& first = pool.front().state;
  return problem != nullptr && !first.reproducible &&
         (first.mode == Mode::device ? pool.size() > 1 : problem->flops() > kSmallestSharedFlops) &&
         part_and_rest(*problem, 0.5);
}

// The learned factor on the modelled time of one back end's part of a shared call. Parts that run
// side by side slow each other down, so they are learned apart from whole calls. Until a shared
// call has been timed, the result is the factor for whole calls times `guessed_slowdown`.
double factor_when_shared(const State& state, Backend backend, double guessed_slowdown = 1) {
  const Correction& shared = state.shared_corrections[index_of(backend)];
  return shared.was_seen ? shared.factor
                         : guessed_slowdown * state.corrections[index_of(backend)].factor;
}

// How many of the host's cores a device would keep busy during the call: all its compute units if
// it is a CPU device, and otherwise the host threads that copy its operands.
double busy_cores(const DeviceState& device, const Placement& placement) {
  if (device.info.type == DeviceType::cpu) return static_cast<double>(device.info.compute_units);
  const DeviceTime& time = placement.plan.whole->time;
  return (time.bytes_up + time.bytes_down) / device.profile.thread_bytes_rate /
         placement.on_device.corrected;
}

// Divides a problem among the devices and the host, and returns the parts with the host's last. The
// result is empty if sharing does not pay. `ready` holds the decisions for the devices that could
// take a part at once.
std::vector<Part> shares_for(const Problem& problem, std::span<const Situation> pool,
                             const std::vector<const Decision*>& ready) {
  const Decision& fastest = *std::ranges::min(
      ready, {}, [](const Decision* each) { return each->placement.on_device.corrected; });
  const State& state = pool[fastest.device].state;
  const PredictedTime on_host = fastest.placement.on_host;
  const bool is_forced = state.mode == Mode::device;
  const Seconds alone = std::min(on_host.corrected, fastest.placement.on_device.corrected);

  // The partners that may take a part are the devices, by index, and then the host. One that takes
  // no part predicts an infinite time.
  const Partner absent = [](const Problem&) { return INFINITY; };
  std::vector<Partner> partners(pool.size() + 1, absent);
  std::vector<double> factors(partners.size());
  const auto plan_on = [&](std::size_t device, const Problem& part) {
    return plan_streamed({&part, 1}, *pool[device].state.device, pool[device].state.copy_threads);
  };
  double cores = 0;
  for (const Decision* decision : ready) {
    if (!is_forced && !could_help(decision->placement.on_device.corrected, alone)) continue;
    const std::size_t device = decision->device;
    factors[device] = factor_when_shared(pool[device].state, Backend::device);
    partners[device] = [&, device](const Problem& part) {
      const auto plan = plan_on(device, part);
      return plan ? factors[device] * plan->time.total : INFINITY;
    };
    cores += busy_cores(*pool[device].state.device, decision->placement);
  }
  // Consider a part for the host too, except in a level 2 call, whose part would not run as the
  // same level 2 routine on the host.
  if (!is_forced && could_help(on_host.corrected, alone) &&
      work_of(problem).family != Family::vector) {
    // Share nothing until the host has run such a call whole. Shared calls could never reveal that
    // the host alone is faster than predicted.
    if (!state.corrections[index_of(Backend::host)].was_seen) return {};
    factors.back() = factor_when_shared(state, Backend::host,
                                        host_crowding(state.host.threads, state.cores, cores));
    partners.back() = [&](const Problem& part) {
      return factors.back() * on_host.modelled * part.flops() / problem.flops();
    };
  }
  const std::vector<Share> shares = share_out(problem, partners);
  if (!is_forced && !is_worth_sharing(shares, alone)) return {};
  std::vector<Part> parts;
  for (const auto& [partner, part, seconds] : shares) {
    const PredictedTime time{.modelled = seconds / factors[partner], .corrected = seconds};
    if (partner == pool.size()) {
      parts.push_back({part, Backend::host, time});
    } else {
      parts.push_back({part, Backend::device, time, partner, plan_on(partner, part)});
    }
  }
  return parts;
}

}  // namespace

Decision decide_for_device(const Task& task, const Situation& situation) {
  const auto& [state, history] = situation;
  Decision decision{place(task, state)};
  Placement& placement = decision.placement;
  if (state.is_ready_for(task) && placement.is_whole_on(Backend::device) && task.is_composed())
    placement.plan.split = Split::stages;
  // No start advice is needed if the device is ready, or if the call is split: each part then gets
  // its own advice.
  if (state.is_ready_for(task) || placement.plan.split != Split::none) return decision;
  const StartAdvice& advice = decision.start = StartPolicy(task, state, history).advise(placement);
  if (placement.backend == Backend::host || advice.action == StartAdvice::Action::start_and_wait)
    return decision;

  placement.backend = Backend::host;
  placement.reason = advice.forgone_saving > 0 ? Reason::start_not_repaid : Reason::device_starting;
  // The host computes a slice of the call while the device starts, and the rest is placed
  // afterwards.
  if (advice.slice > 0) {
    const auto [slice, rest] =
        slice_and_rest(*task.divisible(), advice.slice / placement.on_host.corrected).value();
    placement.plan.split = Split::slices;
    placement.plan.parts = {{slice, Backend::host}, {rest}};
  }
  return decision;
}

Decision decide(const Task& task, std::span<const Situation> pool) {
  const bool is_shareable = may_share(task, pool);
  std::vector<Decision> decisions;
  decisions.reserve(pool.size());
  for (const Situation& situation : pool) {
    decisions.push_back(decide_for_device(task, situation));
    decisions.back().device = decisions.size() - 1;
    if (!is_shareable && !is_ruled_out(decisions.back())) break;
  }
  const auto usable = std::ranges::find_if_not(decisions, is_ruled_out);
  Decision& chosen = usable != decisions.end() ? *usable : decisions.back();
  if (!is_shareable || chosen.placement.reason == Reason::exploration) return std::move(chosen);

  std::vector<const Decision*> ready;
  std::vector<std::pair<std::size_t, StartAdvice>> further_starts;
  for (Decision& decision : decisions) {
    const State& state = pool[decision.device].state;
    // OFFBLAS_MODE=device shares a call among all devices, so start each one before dividing it.
    if (state.mode == Mode::device &&
        decision.start.action == StartAdvice::Action::start_and_wait &&
        state.worker != WorkerState::preparing)
      return std::move(decision);
    // A later device in the list may be started only once an earlier one is ready to work.
    if (!ready.empty()) further_starts.emplace_back(decision.device, decision.start);
    if (state.is_ready_for(task) && state.wait == 0 && state.load.calls == 0 &&
        decision.placement.plan.whole)
      ready.push_back(&decision);
  }
  std::vector<Part> shares =
      ready.empty() ? std::vector<Part>() : shares_for(*task.divisible(), pool, ready);
  chosen.further_starts = std::move(further_starts);
  if (!shares.empty()) {
    chosen.placement.backend = Backend::device;
    chosen.placement.reason = Reason::shared;
    chosen.placement.plan.split = Split::shares;
    chosen.placement.plan.parts = std::move(shares);
  }
  return std::move(chosen);
}

}  // namespace offblas
