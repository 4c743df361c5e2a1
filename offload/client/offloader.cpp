#include "offload/client/offloader.hpp"

#include "offload/client/recovery.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

FaultHistory::Attempt attempt_at(Job job, const Decision& decision) {
  FaultHistory::Attempt attempt;
  for (const TilePlan& plan : decision.plans) {
    const Index bytes = total_of(plan.pool_bytes);
    if (bytes > attempt.device_bytes)
      attempt = {command::Prepare{job.front().precision(), plan.kernel}, bytes};
  }
  return attempt;
}

}  // namespace

Offloader::Offloader(const Settings& settings, DeviceObserver& observer)
    : settings_(settings),
      observer_(observer),
      threads_(share_cores(usable_cores(), settings)),
      state_{settings.mode, threads_} {}

Placement Offloader::run(Job job, const HostBlas& host) {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    if (!is_worth_waiting(job, settings_.mode, threads_))
      return {{Target::host, Reason::device_busy}};
    lock.lock();
  }
  Decision decision = settle(job);
  DeviceSession::Outcome outcome;
  if (decision.target == Target::device) {
    outcome = session_->run(job, decision.plans);
    if (outcome.fault) {
      note_fault(outcome.fault->view(), outcome.kind, attempt_at(job, decision));
    } else {
      history_.note_success(*attempt_at(job, decision).variant);
    }
  }
  if (session_) {
    note_setback(session_->worker());
    session_->rest();
  }
  lock.unlock();

  if (decision.target == Target::host) return {std::move(decision)};
  if (decision.target == Target::halves) return run_in_halves(job.front(), decision, host);
  if (outcome.elements_delivered == 0) return {{Target::host, Reason::device_fault}};
  if (outcome.fault) finish_on_host(job, decision.plans, outcome.elements_delivered, host);
  for (const Problem& problem : job) {
    if (problem.is_degenerate()) host.run(problem);
  }
  return {std::move(decision), true, true};
}

Placement Offloader::run_in_halves(const Problem& problem, const Decision& decision,
                                   const HostBlas& host) {
  Placement whole{{decision.target, decision.reason}, true};
  for (const Problem& part : halves_of(problem)) {
    if (part.c.size() == 0) continue;
    Placement placed;
    try {
      placed = run({&part, 1}, host);
    } catch (const std::bad_alloc&) {
      // Earlier parts are written, so the call must go on.
    }
    if (!placed.solved) host.run(part);
    whole.device_delivered |= placed.device_delivered;
  }
  return whole;
}

// Never returns Target::prepare. For the device, it is then awake and has its kernels.
Decision Offloader::settle(Job job) {
  for (;;) {
    state_.device_resting = history_.is_resting(FaultHistory::Clock::now());
    Decision decision = decide(job, state_);
    if (decision.reason == Reason::start_not_repaid) {
      state_.forgone_savings += decision.on_host - decision.on_device;
    }
    if (decision.reason == Reason::too_little_memory &&
        !std::exchange(has_warned_of_memory_, true)) {
      settings_.log.warn("running on the host: not even one tile fits in " +
                         std::to_string(session_->state().limits.total) +
                         " bytes of device memory; raise OFFBLAS_DEVICE_MEMORY");
    }
    if (decision.target == Target::host || decision.target == Target::halves) return decision;
    if (session_ && !wake_session()) continue;
    if (decision.target == Target::device) return decision;
    const FaultHistory::Attempt attempt = attempt_at(job, decision);
    try {
      session_ ? build(*attempt.variant) : start();
    } catch (const std::exception& error) {
      note_fault(error.what(), kind_of(error), attempt);
      return {Target::host, Reason::device_fault};
    }
  }
}

void Offloader::build(const command::Prepare& variant) {
  const std::string refusal = session_->try_variant(variant);
  DeviceState& device = session_->state();
  if (refusal.empty()) return;
  std::erase(device.profile.precisions[index_of(variant.precision)].kernels, variant.kernel);
  observer_.device_faulted();
  settings_.log.warn(device.info.name.str() + ": setting aside the kernel " +
                     describe(variant.kernel) + " for precision " + letter_of(variant.precision) +
                     ": " + refusal);
}

void Offloader::start() {
  try {
    auto worker = start_worker(settings_);
    note_setback(*worker);
    session_ = open_session(std::move(worker), settings_, threads_.lanes);
  } catch (const NoDevice& absence) {
    // Unless one was asked for, a machine without a GPU is nothing to warn of.
    const std::string message = std::string("running on the host: ") + absence.what();
    if (settings_.mode == Mode::device || !settings_.device.empty()) {
      settings_.log.warn(message);
    } else {
      settings_.log.trace(message);
    }
    state_.device_ruled_out = true;
    return;
  }
  history_.apply_to(session_->state());
  state_.device = &session_->state();
  observer_.device_opened(state_.device->info);
}

bool Offloader::wake_session() {
  try {
    if (session_->wake()) return true;
    end_session();
    state_.forgone_savings = 0;
  } catch (const DeviceFault& fault) {
    note_fault(fault.what(), fault.kind, {});
  }
  return false;
}

void Offloader::note_setback(WorkerProcess& worker) noexcept try {
  const auto setback = worker.take_setback();
  if (!setback) return;
  observer_.device_faulted();
  settings_.log.warn(*setback + "; if this recurs, run `offblas doctor`");
} catch (const std::bad_alloc&) {
  // Only the warning is lost.
}

void Offloader::end_session() {
  state_.device = nullptr;
  session_.reset();
}

void Offloader::note_fault(std::string_view cause, FaultKind kind,
                           const FaultHistory::Attempt& attempt) noexcept {
  observer_.device_faulted();
  try {
    const std::string next =
        history_.note_fault(kind, attempt, session_ != nullptr, FaultHistory::Clock::now());
    const std::string device = session_ ? session_->state().info.name.str() + ": " : "";
    settings_.log.warn(device + std::string(cause) + "; no result is lost, and " + next);
  } catch (const std::bad_alloc&) {
    // Only the warning is lost.
  }
  end_session();
}

void Offloader::disown() {
  if (session_) session_->worker().disown();
}

}  // namespace offblas
