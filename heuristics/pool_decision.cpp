#include "heuristics/pool_decision.hpp"

#include "problem/parts.hpp"

namespace offblas {
namespace {

bool is_out(const Decision& decision) {
  const Reason reason = decision.reason;
  return reason == Reason::no_device || reason == Reason::backing_off ||
         reason == Reason::device_busy || reason == Reason::device_fault ||
         reason == Reason::unsupported_precision;
}

// Which devices are ready is a matter of timing, so a reproducible run shares nothing.
bool may_share(const Task& task, std::span<const State> pool) {
  const Problem* problem = task.divisible();
  const State& first = pool.front();
  return problem != nullptr && !first.reproducible &&
         (first.mode == Mode::device ? pool.size() > 1 : problem->flops() > kSmallestSharedFlops) &&
         part_and_rest(*problem, 0.5);
}

bool is_ready_and_free(const Task& task, const State& state, const Decision& decision) {
  return state.worker == WorkerState::running && state.wait == 0 && state.load.calls == 0 &&
         decision.plan && state.device->kernels[index_of(task.kernels().precision)];
}

// A part of a shared call is slowed down by the others, so its times are learned apart.
double factor_when_shared(const State& state, Backend backend, double otherwise = 1) {
  const Correction& shared = state.shared_corrections[index_of(backend)];
  return shared.was_seen ? shared.factor : otherwise * state.corrections[index_of(backend)].factor;
}

// How many of the host's cores a device, or its copy threads, would keep busy.
double busy_cores(const DeviceState& device, const Decision& decision) {
  if (device.info.type == DeviceType::cpu) return static_cast<double>(device.info.compute_units);
  const DeviceTime& time = decision.plan->time;
  return (time.bytes_up + time.bytes_down) / device.profile.thread_bytes_rate / decision.on_device;
}

// Empty unless sharing pays. `ready` has the decisions of the devices that could take a part.
std::vector<Share> shares_for(const Problem& problem, std::span<const State> pool,
                              const std::vector<const Decision*>& ready) {
  const Decision& best = *std::ranges::min(ready, {}, &Decision::on_device);
  const State& state = pool[best.device];
  const bool is_forced = state.mode == Mode::device;
  const Seconds alone = std::min(best.on_host, best.on_device);

  const Partner absent = [](const Problem&) { return INFINITY; };
  std::vector<Partner> partners(pool.size() + 1, absent);
  std::vector<double> factors(partners.size());
  double cores = 0;
  for (const Decision* decision : ready) {
    if (!is_forced && !could_help(decision->on_device, alone)) continue;
    const State& own = pool[decision->device];
    const double factor = factors[decision->device] = factor_when_shared(own, Backend::device);
    partners[decision->device] = [&own, factor](const Problem& part) {
      const auto plan = plan_streamed({&part, 1}, *own.device, own.copy_threads);
      return plan ? factor * plan->time.total : INFINITY;
    };
    cores += busy_cores(*own.device, *decision);
  }
  // A part of a vector routine would not run as that routine.
  if (!is_forced && could_help(best.on_host, alone) && work_of(problem).family != Family::vector) {
    // Shared calls cannot show that the host alone is faster than was thought.
    if (!state.corrections[index_of(Backend::host)].was_seen) return {};
    factors.back() = factor_when_shared(state, Backend::host,
                                        host_crowding(state.host.threads, state.cores, cores));
    partners.back() = [&](const Problem& part) {
      return factors.back() * best.modelled[index_of(Backend::host)] * part.flops() /
             problem.flops();
    };
  }
  std::vector<Share> shares = share_out(problem, partners);
  if (!is_forced && !is_worth_sharing(shares, alone)) return {};
  for (Share& share : shares) {
    share.modelled = share.predicted / factors[share.partner];
    if (share.partner == pool.size()) continue;
    const State& own = pool[share.partner];
    share.plan = plan_streamed({&share.part, 1}, *own.device, own.copy_threads);
  }
  return shares;
}

}  // namespace

Decision decide(const Task& task, std::span<const State> pool) {
  const bool is_shareable = may_share(task, pool);
  std::vector<Decision> each;
  each.reserve(pool.size());
  for (const State& state : pool) {
    each.push_back(decide_for_device(task, state));
    each.back().device = each.size() - 1;
    if (!is_shareable && !is_out(each.back())) break;
  }
  const auto usable = std::ranges::find_if_not(each, is_out);
  Decision& chosen = usable != each.end() ? *usable : each.back();
  if (!is_shareable || chosen.reason == Reason::exploration) return std::move(chosen);

  std::vector<const Decision*> ready;
  std::vector<StartAdvice> further_starts;
  for (Decision& decision : each) {
    const State& state = pool[decision.device];
    if (state.mode == Mode::device && decision.target == Target::prepare &&
        state.worker != WorkerState::preparing)
      return std::move(decision);
    // A further device is started only once an earlier one is at work.
    if (!ready.empty()) further_starts.push_back(decision.start_advice());
    if (is_ready_and_free(task, state, decision)) ready.push_back(&decision);
  }
  if (!ready.empty()) chosen.shares = shares_for(*task.divisible(), pool, ready);
  chosen.further_starts = std::move(further_starts);
  if (!chosen.shares.empty()) {
    chosen.target = Target::shares;
    chosen.reason = Reason::shared;
  }
  return std::move(chosen);
}

}  // namespace offblas
