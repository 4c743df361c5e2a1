#include "offload/client/offloader.hpp"

#include "offload/client/recovery.hpp"

namespace offblas {
namespace {

constexpr int kMostFaultsInARow = 3;

}  // namespace

Offloader::Offloader(const Settings& settings, DeviceObserver& observer)
    : settings_(settings),
      observer_(observer),
      threads_(share_cores(usable_cores(), settings)),
      state_{settings.mode, threads_} {}

Placement Offloader::run(const Problem& problem, const HostBlas& host) {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    if (!is_worth_waiting(problem, settings_.mode, threads_)) {
      return {{Target::host, Reason::device_busy}};
    }
    lock.lock();
  }
  const Decision decision = settle(problem);
  if (decision.target == Target::host) {
    if (session_) session_->rest();
    return {decision};
  }

  const auto [delivered, fault] = session_->run(problem, *decision.plan);
  if (!fault) {
    session_->rest();
    faults_in_a_row_ = 0;
    return {decision, true, true};
  }
  note_fault(*fault);
  lock.unlock();
  if (delivered == 0) return {{Target::host, Reason::device_fault}};
  finish_on_host(problem, *decision.plan, delivered, host);
  return {decision, true, true};
}

// Decides for the host, or for a device that is awake and has its kernels.
Decision Offloader::settle(const Problem& problem) {
  for (;;) {
    const Decision decision = decide(problem, state_);
    if (decision.reason == Reason::start_not_repaid) {
      state_.forgone_savings += decision.on_host - decision.on_device;
    }
    if (decision.reason == Reason::too_little_memory &&
        !std::exchange(has_warned_of_memory_, true)) {
      settings_.log.warn("running on the host: not even one tile fits in " +
                         std::to_string(session_->state().memory.total) +
                         " bytes of device memory; raise OFFBLAS_DEVICE_MEMORY");
    }
    if (decision.target == Target::host) return decision;
    if (session_ && !wake_session()) continue;
    if (decision.target == Target::device) return decision;
    try {
      prepare(problem.precision());
    } catch (const std::exception& error) {
      // A worker that cannot even start would most likely fail again.
      if (!session_) faults_in_a_row_ = kMostFaultsInARow;
      note_fault(error.what());
      return {Target::host, Reason::device_fault};
    }
  }
}

void Offloader::prepare(Precision precision) {
  if (session_) {
    session_->prepare(precision);
    return;
  }
  try {
    session_ = start_session(settings_, threads_.lanes);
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
  state_.device = &session_->state();
  observer_.device_opened(state_.device->info);
}

bool Offloader::wake_session() {
  try {
    if (session_->wake()) return true;
    end_session();
    state_.forgone_savings = 0;
  } catch (const DeviceFault& fault) {
    note_fault(fault.what());
  }
  return false;
}

void Offloader::end_session() {
  state_.device = nullptr;
  session_.reset();
}

void Offloader::note_fault(const std::string& cause) {
  const std::string device = session_ ? session_->state().info.name.str() + ": " : "";
  end_session();
  observer_.device_faulted();
  state_.device_ruled_out = ++faults_in_a_row_ >= kMostFaultsInARow;
  settings_.log.warn(device + cause +
                     (state_.device_ruled_out
                          ? "; running on the host from now on"
                          : "; no result is lost, and a fresh worker will be tried"));
}

void Offloader::disown() {
  if (session_) session_->worker().disown();
}

}  // namespace offblas
