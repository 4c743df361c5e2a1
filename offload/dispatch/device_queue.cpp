#include "offload/dispatch/device_queue.hpp"

#include <numeric>

#include "offload/dispatch/warm_up.hpp"
#include "offload/transport/quiet_thread.hpp"
#include "system/machine.hpp"
#include "tuning_db/savings_record.hpp"

namespace offblas {
namespace {

// For this long, a look for a shared worker counts as current. A worker that was seen longer ago
// may have ended.
constexpr Seconds kLookLifetime = 1;
constexpr int kLookMilliseconds = 20;

}  // namespace

DeviceQueue::DeviceQueue(Settings settings, int cores, int devices, Report& report, Clock clock)
    : settings_(std::move(settings)),
      copy_threads_(std::max(1, copy_thread_count(settings_, cores - (devices - 1)) / devices)),
      clock_(clock),
      supervisor_(settings_, copy_threads_, report, clock),
      status_(supervisor_.status()) {}

std::shared_ptr<const DeviceState> DeviceQueue::describe(Situation& situation,
                                                         const CallClass& calls) {
  auto& [state, history] = situation;
  const Lock lock(mutex_);
  const Seconds time = clock_();
  state.copy_threads = std::min(copy_threads_, copy_thread_cap.load());
  if (status_.is_ruled_out) state.unavailable = Reason::no_device;
  if (time < status_.back_off_until && !state.unavailable) state.unavailable = Reason::backing_off;
  state.device = status_.device.get();
  state.worker = turn_.value_or(status_.is_running ? WorkerState::running : WorkerState::stopped);
  history.cached_programs = status_.cached_programs;
  // The wait is the rest of the running call and all the queued ones. A running call that is
  // overdue is expected to take as long again as it is late.
  state.wait =
      std::accumulate(waiting_.begin(), waiting_.end(), turn_ ? std::abs(turn_ends_ - time) : 0);
  history.preparing_for = turn_ == WorkerState::preparing ? time - turn_ends_ : 0;
  history.forgone_savings = forgone_savings_;
  const bool is_fresh = time - look_.time < kLookLifetime;
  if (settings_.shares_worker) history.savings_at_last_look = is_fresh ? look_.own_savings : 0;
  if (status_.board) {
    history.shared_worker = status_.board->summary();
    state.load = status_.board->load_of_other_clients(process_);
  } else if (is_fresh) {
    history.shared_worker = look_.worker;
    history.others_savings = look_.others_savings;
  }
  state.corrections = correction_.corrections_for(calls);
  state.shared_corrections = correction_.corrections_for(calls.when_shared());
  return status_.device;
}

bool DeviceQueue::look_for_worker(Seconds saving) {
  Lock lock(mutex_);
  const DeviceStatus status = status_;
  const Seconds recorded = look_.own_savings;
  Look look{clock_(), {}, std::max(recorded, forgone_savings_ + saving)};
  look_.own_savings = look.own_savings;
  lock.unlock();
  if (const WorkerOptions options = shared_launch(settings_, status.index).options;
      options.is_shared()) {
    const std::optional<RunningWorker> running = ask_worker(options.address(), kLookMilliseconds);
    if (running && running->board) look.worker = running->board->summary();
    // Programs that run without a warm worker record their forgone savings in a file, so that
    // together they can repay a start. A warm worker needs no record, and writing one would delay
    // the call.
    if (options.lingers && !look.worker.has_spare_rings) {
      const int idle =
          status.device ? status.device->profile.pipeline.idle_seconds : kUsualIdleSeconds;
      const SavingsRecord record(settings_.cache_folder, options.address());
      look.others_savings = record.add(look.own_savings - recorded, idle) - look.own_savings;
    }
  }
  lock.lock();
  look_ = look;
  return look.worker.exists || look.others_savings > 0;
}

void DeviceQueue::follow_advice(const StartAdvice& advice, RequiredKernels kernels) {
  const bool starts = advice.action == StartAdvice::Action::start_in_background;
  if (!starts && advice.forgone_saving == 0) return;
  SharedWorker seen;
  {
    const Lock lock(mutex_);
    seen = status_.board ? status_.board->summary() : look_.worker;
    forgone_savings_ += advice.forgone_saving;
    // If another thread is using the worker now, a later call will ask for the start again.
    if (!starts || turn_) return;
    turn_ = WorkerState::preparing;
    turn_ends_ = clock_();
  }
  if (!supervisor_.spawn()) return end_turn();
  // This program may end long before the start that it has begun, so offblas-warm-up is asked to
  // finish building the kernels.
  if (supervisor_.has_lingering_worker() && kernels.missing_from(seen.built_programs).any())
    start_warm_ups_side_by_side(settings_, kernels, supervisor_.status().cached_programs);
  const auto prepare = [this, kernels] {
    supervisor_.prepare({&kernels, 1});
    end_turn();
  };
  try {
    quiet_thread("offblas-start", prepare).detach();
  } catch (const std::exception&) {
    prepare();  // No thread could be started, so this one does the preparing.
  }
}

void DeviceQueue::wait_for_start(Seconds longest) {
  ThreadStateGuard::admit_unhandled_signals();
  Lock lock(mutex_);
  turn_ended_.wait_for(lock, std::chrono::duration<Seconds>(longest),
                       [&] { return turn_ != WorkerState::preparing; });
}

// Waits for this thread's turn on the device. Returns nothing once the thread has its turn, and
// else the reason why it has not.
std::optional<DeviceQueue::Turn::Result> DeviceQueue::take_turn(const Ticket& ticket,
                                                                WorkerState doing) {
  Lock lock(mutex_);
  if (turn_ || !waiting_.empty()) {
    ThreadStateGuard::admit_unhandled_signals();
    const auto own_place = waiting_.insert(waiting_.end(), ticket.expected);
    const auto is_free = [&] { return !turn_ && own_place == waiting_.begin(); };
    if (std::isinf(ticket.patience)) turn_ended_.wait(lock, is_free);
    const bool has_turn =
        is_free() ||
        turn_ended_.wait_for(lock, std::chrono::duration<Seconds>(ticket.patience), is_free);
    waiting_.erase(own_place);
    turn_ended_.notify_all();
    if (!has_turn) return Turn::Result::busy;
  }
  if (status_.device.get() != ticket.device || status_.is_ruled_out ||
      clock_() < status_.back_off_until)
    return Turn::Result::stale;
  turn_ = doing;
  turn_ends_ = clock_() + (doing == WorkerState::running ? ticket.expected : 0);
  return std::nullopt;
}

void DeviceQueue::end_turn() {
  const Lock lock(mutex_);
  if (turn_ == WorkerState::preparing) {
    forgone_savings_ = 0;
    look_ = {};
  }
  turn_.reset();
  status_ = supervisor_.status();
  turn_ended_.notify_all();
}

DeviceQueue::Turn DeviceQueue::prepare(const Ticket& ticket, RequiredKernels kernels) {
  if (const auto refusal = take_turn(ticket, WorkerState::preparing)) return {*refusal};
  const bool has_succeeded = supervisor_.spawn() && supervisor_.prepare({&kernels, 1});
  end_turn();
  return {has_succeeded ? Turn::Result::stale : Turn::Result::failed_to_prepare};
}

DeviceQueue::Turn DeviceQueue::run(const Ticket& ticket, const Routine& routine,
                                   const DevicePlan& plan) {
  if (const auto refusal = take_turn(ticket, WorkerState::running)) return {*refusal};
  const Seconds start = clock_();
  const auto outcome = supervisor_.run(routine, plan);
  const Seconds seconds = clock_() - start;
  end_turn();
  return outcome ? Turn{Turn::Result::ran, *outcome, seconds} : Turn{Turn::Result::stale};
}

bool DeviceQueue::free_lost_copies() {
  {
    const Lock lock(mutex_);
    if (turn_ || !waiting_.empty()) return false;
    if (!status_.is_running) return true;
    turn_ = WorkerState::running;
    turn_ends_ = clock_();
  }
  supervisor_.free_lost_copies();
  end_turn();
  return true;
}

void DeviceQueue::learn(const CallClass& calls, Backend backend, Seconds modelled,
                        Seconds observed) {
  const Lock lock(mutex_);
  correction_.note(calls, backend, modelled, observed);
}

void DeviceQueue::learn_of_shared_call(const CallClass& calls, Seconds observed) {
  const Lock lock(mutex_);
  correction_.note_shared(calls, observed);
}

}  // namespace offblas
