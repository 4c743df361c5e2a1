#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "heuristics/decision.hpp"
#include "offload/dispatch/worker_supervisor.hpp"

namespace offblas {

// One device of a process. Threads take turns on it, and it keeps what their calls have shown. Any
// thread may call.
class DeviceQueue {
 public:
  // The cores are shared among `devices`.
  DeviceQueue(Settings settings, int cores, int devices, DeviceObserver& observer, Clock clock);

  const Settings& settings() const { return settings_; }

  // Fills in what the decision needs to know of this device. The result keeps `state.device` alive.
  std::shared_ptr<const DeviceState> describe(Situation& situation, const CallClass& calls);

  // Asks for a shared worker, and for what other programs have forgone without one. `saving` is
  // that of the present call. Returns whether there is news.
  bool look_for_worker(Seconds saving);

  // Starts the worker in the background, or counts towards that.
  void follow(const StartAdvice& advice, RequiredKernels kernels);
  void wait_for_start(Seconds longest);

  struct Turn {
    enum class Result {
      busy,   // The wait has cost all that the device would have saved.
      stale,  // The device has changed meanwhile, so the call must be decided again.
      failed_to_prepare,
      ran,
    } result;
    DeviceSession::Outcome outcome{};
    Seconds seconds = 0;
  };

  // What a call was decided on.
  struct Ticket {
    const DeviceState* device;
    Seconds expected;
    Seconds patience;  // May be infinite.
  };

  // A device that has been prepared is stale too.
  Turn prepare(const Ticket& ticket, RequiredKernels kernels);
  Turn run(const Ticket& ticket, const Routine& routine, const DevicePlan& plan);

  void learn(const CallClass& calls, Backend backend, Seconds modelled, Seconds observed);
  void learn_of_shared_call(const CallClass& calls, Seconds observed);

  // In a forked child, which must never use or destroy this object.
  void disown() { supervisor_.disown(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  std::optional<Turn::Result> take_turn(const Ticket& ticket, WorkerState doing);
  void end_turn();
  void hand_over_start(RequiredKernels kernels, const SharedWorker& seen) noexcept;

  const Settings settings_;
  const int copy_threads_;
  const Clock clock_;
  const pid_t process_ = getpid();
  WorkerSupervisor supervisor_;  // Belongs to the thread whose turn it is.

  std::mutex mutex_;  // For all below. Never held for long.
  std::condition_variable turn_ended_;
  std::optional<WorkerState> turn_;  // What the thread whose turn it is does with the worker.
  Seconds turn_ends_ = 0;            // As predicted; for a start, when it began.
  std::list<Seconds> waiting_;       // The predicted times of the calls that wait.
  DeviceStatus status_;
  OnlineCorrection correction_;
  Seconds forgone_savings_ = 0;

  // The last look for a shared worker.
  struct Look {
    Seconds time = -std::numeric_limits<Seconds>::infinity();
    SharedWorker worker{};
    Seconds own_savings = 0, others_savings = 0;
  } look_;
};

}  // namespace offblas
