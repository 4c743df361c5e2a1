#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "host/host_blas.hpp"
#include "offload/client/device_keeper.hpp"
#include "settings/machine.hpp"

namespace offblas {

// What the model said of a call that is left to the host, to be compared with its time.
struct HostForecast {
  CallClass calls;
  Seconds modelled;
};

struct Placement {
  Decision decision;
  bool solved = false;  // If not, the caller's memory is untouched.
  bool device_delivered = false;
  std::optional<HostForecast> forecast{};
  std::string shares{};  // For the log, if the call was shared out.
};

// What a device that is ready and free could do for a call.
struct Offer {
  Decision decision;
  CallClass calls;
  State state;
  std::shared_ptr<const DeviceState> device;  // Keeps that of `state` alive.

  Seconds device_time(const Problem& part) const;

  // How many of the host's cores its lanes would keep busy meanwhile.
  double busy_cores() const;
};

// A process's way to one device: decides each call, shares the device between threads, and has the
// host finish what a failed worker leaves. Any thread may call.
class Offloader {
 public:
  // The cores are shared among `devices`.
  Offloader(const Settings& settings, int cores, int devices, DeviceObserver& observer);

  // Throws only for lack of memory, and only before anything is written.
  Placement run(Job job, const HostBlas& host, Mode mode);

  // With `may_start`, asking counts towards starting the worker, as a call does.
  std::optional<Offer> offer(const Problem& problem, const HostBlas& host, bool may_start);

  // Decides without running. A call that stays on the host counts towards starting the worker.
  Placement foresee(const Problem& problem, const HostBlas& host);

  void note_host_time(const HostForecast& forecast, Seconds observed) noexcept;
  void note_shared_time(const CallClass& calls, Seconds observed);

  // In a forked child, which must never use or destroy this object.
  void disown() { keeper_.disown(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  bool would_need_device(Job job, const HostBlas& host, Mode mode);
  Placement place(Job job, const HostBlas& host, Mode mode);
  Placement left_unsolved(Offer offer) const;
  Offer consult(Job job, const HostBlas& host, Mode mode, bool has_queued);
  void work_towards_start(Need need, const Decision& decision, Lock& lock);
  std::optional<Placement> run_on_device(Job job, Offer& verdict, const HostBlas& host, Lock& lock);
  bool run_in_parts(Problem rest, Decision decision, const HostBlas& host, Mode mode);
  bool prepare(Need need, Lock& lock);
  void prepare_in_background(Need need, Lock& lock);
  void wait_for_start(Seconds longest);
  bool wait_for_turn(const Decision& decision, Mode mode, Lock& lock);
  void take_turn(WorkerState doing, Seconds expected);
  void end_turn();
  void learn(const CallClass& calls, Side side, Seconds modelled, Seconds observed) noexcept;

  const Settings& settings_;
  const int cores_;
  const int lanes_;
  DeviceKeeper keeper_;  // Belongs to the thread whose turn it is.
  const std::vector<HostSpeed> host_speeds_;

  std::mutex mutex_;  // For all below. Never held for long.
  std::condition_variable turn_ended_;
  std::optional<WorkerState> turn_;  // What the thread whose turn it is does with the worker.
  Seconds turn_ends_ = 0;            // As predicted.
  std::list<Seconds> queue_;         // The predicted times of the calls that wait.
  DeviceStatus status_;
  Experience experience_;
  Seconds forgone_savings_ = 0;
};

}  // namespace offblas
