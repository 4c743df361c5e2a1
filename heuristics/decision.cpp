#include "heuristics/decision.hpp"

#include "heuristics/sharing.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

// Whether the device is out of the running for this call, so that the next one should be asked.
bool is_out(const Decision& decision) {
  const Reason reason = decision.placement.reason;
  return reason == Reason::no_device || reason == Reason::backing_off ||
         reason == Reason::device_busy || reason == Reason::device_fault ||
         reason == Reason::unsupported_precision;
}

// Which devices are ready is a matter of timing, so a reproducible run shares nothing.
bool may_share(const Task& task, std::span<const Situation> pool) {
  const Problem* problem = task.divisible();
  const State& first = pool.front().state;
  return problem != nullptr && !first.reproducible &&
         (first.mode == Mode::device ? pool.size() > 1 : problem->flops() > kSmallestSharedFlops) &&
         part_and_rest(*problem, 0.5);
}

// A part of a shared call is slowed down by the others, so its times are learned apart.
double factor_when_shared(const State& state, Backend backend, double otherwise = 1) {
  const Correction& shared = state.shared_corrections[index_of(backend)];
  return shared.was_seen ? shared.factor : otherwise * state.corrections[index_of(backend)].factor;
}

// How many of the host's cores a device, or its copy threads, would keep busy.
double busy_cores(const DeviceState& device, const Placement& placement) {
  if (device.info.type == DeviceType::cpu) return static_cast<double>(device.info.compute_units);
  const DeviceTime& time = placement.plan.whole->time;
  return (time.bytes_up + time.bytes_down) / device.profile.thread_bytes_rate /
         placement.on_device.corrected;
}

// The parts of a call that is shared out, with the host's last; or none if sharing does not pay.
// `ready` has the decisions of the devices that could take a part.
std::vector<Part> shares_for(const Problem& problem, std::span<const Situation> pool,
                             const std::vector<const Decision*>& ready) {
  const Decision& fastest = *std::ranges::min(
      ready, {}, [](const Decision* each) { return each->placement.on_device.corrected; });
  const State& state = pool[fastest.device].state;
  const PredictedTime on_host = fastest.placement.on_host;
  const bool is_forced = state.mode == Mode::device;
  const Seconds alone = std::min(on_host.corrected, fastest.placement.on_device.corrected);

  // The partners are the pool's devices, and then the host.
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
  // A part of a vector routine would not run as that routine.
  if (!is_forced && could_help(on_host.corrected, alone) &&
      work_of(problem).family != Family::vector) {
    // Shared calls cannot show that the host alone is faster than was thought.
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
      parts.push_back({part, Placement{.reason = Reason::shared, .on_host = time}});
    } else {
      parts.push_back({part,
                       Placement{.backend = Backend::device,
                                 .reason = Reason::shared,
                                 .on_device = time,
                                 .plan = {plan_on(partner, part)}},
                       partner});
    }
  }
  return parts;
}

}  // namespace

Decision decide_for_device(const Task& task, const Situation& situation) {
  const auto& [state, history] = situation;
  Decision decision{place(task, state)};
  Placement& placement = decision.placement;
  // Each part of a call that is split gets its own advice.
  if (state.is_ready_for(task) || placement.plan.split != Split::none) return decision;
  const StartAdvice& advice = decision.start = StartPolicy(task, state, history).advise(placement);
  if (placement.backend == Backend::host || advice.action == StartAdvice::Action::start_and_wait)
    return decision;

  placement.backend = Backend::host;
  placement.reason = advice.forgone_saving > 0 ? Reason::start_not_repaid : Reason::device_starting;
  if (advice.slice > 0) {
    const auto [slice, rest] =
        slice_and_rest(*task.divisible(), advice.slice / placement.on_host.corrected).value();
    placement.plan.split = Split::slices;
    placement.plan.parts = {{slice, Placement{.reason = Reason::device_starting}}, {rest}};
  }
  return decision;
}

Decision decide(const Task& task, std::span<const Situation> pool) {
  const bool is_shareable = may_share(task, pool);
  std::vector<Decision> each;
  each.reserve(pool.size());
  for (const Situation& situation : pool) {
    each.push_back(decide_for_device(task, situation));
    each.back().device = each.size() - 1;
    if (!is_shareable && !is_out(each.back())) break;
  }
  const auto usable = std::ranges::find_if_not(each, is_out);
  Decision& chosen = usable != each.end() ? *usable : each.back();
  if (!is_shareable || chosen.placement.reason == Reason::exploration) return std::move(chosen);

  std::vector<const Decision*> ready;
  std::vector<std::pair<std::size_t, StartAdvice>> further_starts;
  for (Decision& decision : each) {
    const State& state = pool[decision.device].state;
    if (state.mode == Mode::device &&
        decision.start.action == StartAdvice::Action::start_and_wait &&
        state.worker != WorkerState::preparing)
      return std::move(decision);
    // A further device is started only once an earlier one is at work.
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
