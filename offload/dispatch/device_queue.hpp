#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "heuristics/decision.hpp"
#include "offload/dispatch/worker_supervisor.hpp"

namespace offblas {

// How long an idle worker stays, while no profile is known that says so.
inline constexpr int kUsualIdleSeconds = 60;

// One device of a process. The program's threads take turns on it, and it keeps what their calls
// have shown of its speed. Any thread may call.
class DeviceQueue {
 public:
  // The process's `cores` are divided among the copy threads of this many `devices`.
  DeviceQueue(Settings settings, int cores, int devices, Report& report, Clock clock);

  const Settings& settings() const { return settings_; }

  // Fills in what the decision needs to know of this device. The returned pointer keeps
  // `situation.state.device` alive.
  std::shared_ptr<const DeviceState> describe(Situation& situation, const CallClass& calls);

  // Asks whether another program has a shared worker running, and how much time other programs have
  // lost for lack of one. `saving` is what the device would save the present call. Returns whether
  // the answer could change the decision.
  bool look_for_worker(Seconds saving);

  // Acts on the start policy's advice: starts the worker in the background, or adds the call's
  // forgone saving to the sum that will repay a start.
  void follow_advice(const StartAdvice& advice, RequiredKernels kernels);
  void wait_for_start(Seconds longest);

  struct Turn {
    enum class Result {
      busy,   // Waiting for other threads has cost all that the device would have saved.
      stale,  // The device has changed meanwhile, so the call must be decided again.
      failed_to_prepare,
      ran,
    } result;
    DeviceSession::Outcome outcome{};
    Seconds seconds = 0;
  };

  // What a thread shows to get its turn: the state of the device that its call was decided on, the
  // call's predicted time, and how long it is worth waiting.
  struct Ticket {
    const DeviceState* device;
    Seconds expected;
    Seconds patience;  // Infinite if the call must run on the device.
  };

  // Starts the worker and builds the kernels. On success the result is `stale`, since the call must
  // be decided again for the prepared device.
  Turn prepare(const Ticket& ticket, RequiredKernels kernels);
  Turn run(const Ticket& ticket, const Routine& routine, const DevicePlan& plan);

  // Frees the device memory of the resident matrices that have been given up. Returns false,
  // without waiting, if another thread is using the device.
  bool free_lost_copies();

  void learn(const CallClass& calls, Backend backend, Seconds modelled, Seconds observed);
  void learn_of_shared_call(const CallClass& calls, Seconds observed);

  // Closes the inherited connection in a forked child, which must never use or destroy this object.
  void disown() { supervisor_.disown(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  std::optional<Turn::Result> take_turn(const Ticket& ticket, WorkerState doing);
  void end_turn();

  const Settings settings_;
  const int copy_threads_;
  const Clock clock_;
  const pid_t process_ = getpid();
  WorkerSupervisor supervisor_;  // Only the thread whose turn it is may use the supervisor.

  std::mutex mutex_;  // Guards all the members below, and is never held for long.
  std::condition_variable turn_ended_;
  // Set during a turn: whether that thread is preparing the worker or running a call.
  std::optional<WorkerState> turn_;
  // The predicted end of the running call. During a start, the time at which the start began.
  Seconds turn_ends_ = 0;
  // The predicted times of the calls that wait for a turn, in order.
  std::list<Seconds> waiting_;
  DeviceStatus status_;
  OnlineCorrection correction_;
  Seconds forgone_savings_ = 0;

  // The time and the findings of the last look for a shared worker.
  struct Look {
    Seconds time = -std::numeric_limits<Seconds>::infinity();
    SharedWorker worker{};
    Seconds own_savings = 0, others_savings = 0;
  } look_;
};

}  // namespace offblas
