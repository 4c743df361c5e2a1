#pragma once

#include <mutex>

#include "host/host_blas.hpp"
#include "offload/client/device_session.hpp"
#include "offload/client/fault_history.hpp"

namespace offblas {

// Hears what the report needs to know of the device.
class DeviceObserver {
 public:
  virtual ~DeviceObserver() = default;
  virtual void device_opened(const DeviceInfo& device) = 0;
  virtual void device_faulted() = 0;
};

struct Placement {
  Decision decision;
  bool solved = false;  // If not, the caller's memory is untouched.
  bool device_delivered = false;
};

// A process's way to its device: decides each call, starts and replaces the worker, and has the
// host finish what a failed one leaves. Any thread may call.
class Offloader {
 public:
  Offloader(const Settings& settings, DeviceObserver& observer);

  // Throws only for lack of memory, and only before anything is written.
  Placement run(Job job, const HostBlas& host);

  // In a forked child, which must never use or destroy this object.
  void disown();

 private:
  Placement run_in_halves(const Problem& problem, const Decision& decision, const HostBlas& host);
  Decision settle(Job job);
  void start();
  void build(const command::Prepare& variant);
  bool wake_session();
  void note_setback(WorkerProcess& worker) noexcept;
  void end_session();
  void note_fault(std::string_view cause, FaultKind kind,
                  const FaultHistory::Attempt& attempt) noexcept;

  const Settings& settings_;
  DeviceObserver& observer_;
  const Threads threads_;

  std::mutex mutex_;
  State state_;
  std::unique_ptr<DeviceSession> session_;
  FaultHistory history_;
  bool has_warned_of_memory_ = false;
};

}  // namespace offblas
