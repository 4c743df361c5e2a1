#include "offload/client/offloader.hpp"

#include <numeric>

#include "host/factorisation.hpp"
#include "offload/client/quiet_thread.hpp"
#include "offload/client/recovery.hpp"
#include "problem/parts.hpp"
#include "settings/clock.hpp"

namespace offblas {

Seconds Offer::device_time(const Problem& part) const {
  const std::optional<TilePlan> plan = plan_on(*device, part);
  if (!plan) return INFINITY;
  return state.corrections[index_of(Side::device)].factor *
         offblas::device_time({&part, 1}, {&*plan, 1}, device->profile, device->info, state.lanes)
             .total;
}

double Offer::busy_cores() const {
  if (device->info.type == DeviceType::cpu) return static_cast<double>(device->info.compute_units);
  return decision.plans.front().link_bytes / device->profile.lane_bytes_rate / decision.on_device;
}

Offloader::Offloader(const Settings& settings, int cores, int devices, DeviceObserver& observer)
    : settings_(settings),
      cores_(cores),
      lanes_(std::max(1, lane_count(settings, cores_ - (devices - 1)) / devices)),
      keeper_(settings, lanes_, observer),
      host_speeds_(keeper_.status().is_ruled_out ? std::vector<HostSpeed>()
                                                 : stored_host_speeds(settings)),
      status_(keeper_.status()) {}

Placement Offloader::run(Job job, const HostBlas& host, Mode mode) {
  if (job.front().operation == Operation::cholesky && would_need_device(job, host, mode) &&
      is_plainly_indefinite(job.front().c, host))
    return {{Target::host, Reason::unusual_matrix}};
  Placement whole = place(job, host, mode);
  if (whole.decision.target == Target::halves || whole.decision.target == Target::slice) {
    whole.device_delivered = run_in_parts(job.front(), whole.decision, host, mode);
    whole.solved = true;
  }
  return whole;
}

bool Offloader::would_need_device(Job job, const HostBlas& host, Mode mode) {
  const Lock lock(mutex_);
  const Decision decision = consult(job, host, mode, false).decision;
  return decision.target != Target::host || decision.prepares_in_background;
}

std::optional<Offer> Offloader::offer(const Problem& problem, const HostBlas& host,
                                      bool may_start) {
  Lock lock(mutex_);
  Offer offer = consult({&problem, 1}, host, settings_.mode, false);
  if (settings_.mode == Mode::device && offer.decision.target == Target::prepare && !turn_) {
    prepare(need_of(problem), lock);
    offer = consult({&problem, 1}, host, settings_.mode, false);
  } else if (may_start) {
    work_towards_start(need_of(problem), offer.decision, lock);
  }
  const bool is_ready = offer.state.worker == WorkerState::running &&
                        !offer.decision.plans.empty() &&
                        offer.device->kernels[index_of(problem.precision())];
  return is_ready && offer.state.wait == 0 ? std::optional(std::move(offer)) : std::nullopt;
}

Placement Offloader::foresee(const Problem& problem, const HostBlas& host) {
  Lock lock(mutex_);
  Offer offer = consult({&problem, 1}, host, settings_.mode, false);
  if (offer.decision.target == Target::host)
    work_towards_start(need_of(problem), offer.decision, lock);
  return left_unsolved(std::move(offer));
}

Placement Offloader::left_unsolved(Offer offer) const {
  // A worker that is starting slows the host down.
  const bool is_typical = offer.decision.on_host > 0 && turn_ != WorkerState::preparing;
  const HostForecast forecast{offer.calls, offer.decision.modelled[index_of(Side::host)]};
  return {std::move(offer.decision), false, false,
          is_typical ? std::optional(forecast) : std::nullopt};
}

void Offloader::work_towards_start(Need need, const Decision& decision, Lock& lock) {
  if (decision.prepares_in_background) prepare_in_background(need, lock);
  if (decision.reason == Reason::start_not_repaid)
    forgone_savings_ += decision.on_host - decision.on_device;
}

// Returns whether the device delivered any.
bool Offloader::run_in_parts(Problem rest, Decision decision, const HostBlas& host, Mode mode) {
  // Earlier parts are written, so the call must go on whatever happens.
  const auto place_part = [&](const Problem& part) {
    try {
      return place({&part, 1}, host, mode);
    } catch (const std::bad_alloc&) {
      return Placement{};
    }
  };
  for (Seconds pause = decision.pause; decision.target == Target::slice; pause = 0) {
    const auto parts = slice_and_rest(rest, kSliceSeconds / decision.on_host).value();
    host.run(parts[0]);
    rest = parts[1];
    wait_for_start(pause);
    Placement placed = place_part(rest);
    if (placed.solved) return true;
    decision = std::move(placed.decision);
  }
  if (decision.target != Target::halves) {
    host.run(rest);
    return false;
  }
  bool device_delivered = false;
  if (rest.needs_alpha_first()) {
    host.run(scaling(rest.alpha, rest.c));
    rest.alpha = 1;
  }
  for (const Problem& part : halves_of(rest)) {
    if (part.c.size() == 0) continue;
    Placement placed = place_part(part);
    device_delivered |= placed.solved || run_in_parts(part, std::move(placed.decision), host, mode);
  }
  return device_delivered;
}

// Solves the job only if the device takes it whole.
Placement Offloader::place(Job job, const HostBlas& host, Mode mode) {
  Lock lock(mutex_);
  for (bool has_queued = false;; has_queued = true) {
    Offer verdict = consult(job, host, mode, has_queued);
    Decision& decision = verdict.decision;
    work_towards_start(need_of(job.front()), decision, lock);
    if (decision.target != Target::device && decision.target != Target::prepare)
      return left_unsolved(std::move(verdict));
    // A share was counted on to begin at once.
    if (mode != settings_.mode && (turn_ || !queue_.empty() || decision.target == Target::prepare))
      return {{Target::host, Reason::device_busy}};
    if (turn_ || (!queue_.empty() && !has_queued)) {
      if (!wait_for_turn(decision, mode, lock)) return {{Target::host, Reason::device_busy}};
    } else if (decision.target == Target::prepare) {
      if (!prepare(need_of(job.front()), lock)) return {{Target::host, Reason::device_fault}};
    } else if (auto placement = run_on_device(job, verdict, host, lock)) {
      return std::move(*placement);
    }
  }
}

Offer Offloader::consult(Job job, const HostBlas& host, Mode mode, bool has_queued) {
  const HostKind& kind = host.kind;
  const Seconds time = now();
  State state{
      .mode = mode,
      .reproducible = settings_.reproducible,
      .lanes = lanes_,
      .cores = cores_,
      .host = host_speed(host_speeds_, kind.name, kind.threads(cores_)),
      .device_ruled_out = status_.is_ruled_out,
      .device_resting = time < status_.rest_until,
      .device = status_.device.get(),
      .worker = turn_.value_or(status_.is_running ? WorkerState::running : WorkerState::stopped),
      .has_cached_kernel = status_.has_cached_kernel,
      .has_cached_panels = status_.has_cached_panels,
      // A turn that is overdue is taken to last as long again.
      .wait = has_queued ? 0
                         : std::accumulate(queue_.begin(), queue_.end(),
                                           turn_ ? std::abs(turn_ends_ - time) : 0),
      .forgone_savings = forgone_savings_};
  const CallClass calls = class_of(job, state.host);
  state.corrections = experience_.corrections_for(calls);
  Decision decision = decide(job, state);
  if (decision.reason == Reason::too_little_memory) {
    settings_.log.warn_once("running on the host: not even one tile fits in " +
                            std::to_string(state.device->limits.total) +
                            " bytes of device memory; raise OFFBLAS_DEVICE_MEMORY");
  }
  return {std::move(decision), calls, std::move(state), status_.device};
}

// Returns nothing, with the lock held, if the call must be decided again.
std::optional<Placement> Offloader::run_on_device(Job job, Offer& verdict, const HostBlas& host,
                                                  Lock& lock) {
  Decision& decision = verdict.decision;
  take_turn(WorkerState::running, decision.on_device);
  lock.unlock();
  const Seconds start = now();
  const auto outcome = keeper_.run(job, decision.plans);
  const Seconds observed = now() - start;
  lock.lock();
  end_turn();
  if (!outcome) return std::nullopt;
  const bool is_whole_call_left = outcome->elements_delivered == 0;
  // A share of a call is slowed down by the others. An unusual matrix costs the host's time too.
  if (!outcome->fault && verdict.state.mode == settings_.mode)
    learn(verdict.calls, Side::device, decision.modelled[index_of(Side::device)],
          observed + (is_whole_call_left || outcome->has_extreme_values ? decision.on_host : 0));
  if (is_whole_call_left)
    return Placement{{Target::host, outcome->fault                ? Reason::device_fault
                                    : outcome->has_extreme_values ? Reason::extreme_values
                                                                  : Reason::unusual_matrix}};
  lock.unlock();

  if (outcome->fault || outcome->has_extreme_values)
    finish_on_host(job, decision.plans, outcome->elements_delivered, host);
  for (const Problem& problem : job) {
    if (problem.is_degenerate()) host.run(problem);
  }
  return Placement{std::move(decision), true, true};
}

bool Offloader::prepare(Need need, Lock& lock) {
  take_turn(WorkerState::preparing, 0);
  lock.unlock();
  const bool has_succeeded = keeper_.spawn() && keeper_.prepare(need);
  lock.lock();
  end_turn();
  return has_succeeded;
}

void Offloader::prepare_in_background(Need need, Lock& lock) {
  if (turn_) return;  // A later call will ask again.
  take_turn(WorkerState::preparing, 0);
  lock.unlock();
  bool is_under_way = false;
  try {
    if (keeper_.spawn()) {
      quiet_thread("offblas-start", [this, need] {
        keeper_.prepare(need);
        const Lock held(mutex_);
        end_turn();
      }).detach();
      is_under_way = true;
    }
  } catch (const std::exception&) {
    keeper_.prepare(need);  // There is no thread to be had.
  }
  lock.lock();
  if (!is_under_way) end_turn();
}

void Offloader::wait_for_start(Seconds longest) {
  ThreadStateGuard::admit_unhandled_signals();
  Lock lock(mutex_);
  turn_ended_.wait_for(lock, std::chrono::duration<Seconds>(longest),
                       [&] { return turn_ != WorkerState::preparing; });
}

// False once waiting has cost all that the device would have saved.
bool Offloader::wait_for_turn(const Decision& decision, Mode mode, Lock& lock) {
  const auto own_place = queue_.insert(queue_.end(), decision.on_device);
  const auto is_free = [&] { return !turn_ && own_place == queue_.begin(); };
  bool has_turn = true;
  ThreadStateGuard::admit_unhandled_signals();
  if (mode == Mode::device || settings_.reproducible) {
    turn_ended_.wait(lock, is_free);
  } else {
    has_turn = turn_ended_.wait_for(
        lock, std::chrono::duration<Seconds>(decision.on_host - decision.on_device), is_free);
  }
  queue_.erase(own_place);
  turn_ended_.notify_all();
  return has_turn;
}

void Offloader::take_turn(WorkerState doing, Seconds expected) {
  turn_ = doing;
  turn_ends_ = now() + expected;
}

void Offloader::end_turn() {
  if (turn_ == WorkerState::preparing) forgone_savings_ = 0;
  turn_.reset();
  status_ = keeper_.status();
  turn_ended_.notify_all();
}

void Offloader::note_host_time(const HostForecast& forecast, Seconds observed) noexcept {
  const Lock lock(mutex_);
  learn(forecast.calls, Side::host, forecast.modelled, observed);
}

void Offloader::note_shared_time(const CallClass& calls, Seconds observed) {
  const Lock lock(mutex_);
  experience_.note_shared(calls, observed);
}

void Offloader::learn(const CallClass& calls, Side side, Seconds modelled,
                      Seconds observed) noexcept try {
  experience_.note(calls, side, modelled, observed);
} catch (const std::bad_alloc&) {
  // Only the lesson is lost.
}

}  // namespace offblas
