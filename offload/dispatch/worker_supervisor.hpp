#pragma once

#include "offload/device_blas/device_session.hpp"
#include "offload/dispatch/fault_history.hpp"
#include "system/clock.hpp"
#include "tuning_db/machine_record.hpp"

namespace offblas {

// Hears what the report needs to know of the device.
class DeviceObserver {
 public:
  virtual ~DeviceObserver() = default;
  virtual void device_opened(std::size_t index, const DeviceInfo& device) = 0;
  virtual void device_faulted() = 0;
};

// All that a decision needs to know of the device. A copy is cheap, and stays valid.
struct DeviceStatus {
  std::shared_ptr<const DeviceState> device;  // Null until it has been found.
  std::size_t index = 0;                      // A guess until then.
  std::shared_ptr<const Board> board;         // While a shared worker serves this process.
  bool is_ruled_out = false;
  bool is_running = false;
  Seconds back_off_until = 0;
  PerPrecision<ProgramSet>
      cached_programs{};  // Those that would load from disk, and need no build.
};

// Joins or starts, prepares and replaces a process's worker, and warns of its faults. It serves one
// thread at a time.
class WorkerSupervisor {
 public:
  // Starts nothing, but recalls what earlier workers found.
  WorkerSupervisor(const Settings& settings, int copy_threads, DeviceObserver& observer,
                   Clock clock);

  const DeviceStatus& status() const { return status_; }

  // Reads the environment and makes a child, so a thread of the program's must do it before each
  // `prepare`. False after a fault.
  bool spawn() noexcept;
  bool has_lingering_worker() const { return launch_.options.lingers; }

  // Brings the worker up, with the best kernel that works, and calibrates it if nobody has. False
  // after a fault.
  bool prepare(std::span<const RequiredKernels> kernels) noexcept;

  // Nothing if the worker has ended since it was prepared.
  std::optional<DeviceSession::Outcome> run(const Routine& routine,
                                            const DevicePlan& plan) noexcept;

  // In a forked child, which must never use or destroy this object.
  void disown();

 private:
  void start();
  std::unique_ptr<WorkerConnection> connect();
  void build(RequiredKernels kernels, FaultHistory::Attempt& attempt);
  void try_to_build(const command::Prepare& variant, FaultHistory::Attempt& attempt);
  void publish(DeviceState device);
  // Builds it, if only this call wants it. Otherwise the call must be planned anew.
  bool has_emulation_for(const DevicePlan& plan, Precision precision) noexcept;
  void write_trace() noexcept;
  bool wake() noexcept;
  void release() noexcept;
  void end_session() noexcept;
  void note_warning(WorkerConnection& worker) noexcept;
  void note_fault(std::string_view cause, FaultKind kind,
                  const FaultHistory::Attempt& attempt) noexcept;

  const Settings& settings_;
  const int copy_threads_;
  DeviceObserver& observer_;
  const Clock clock_;
  const MachineRecord machine_;
  FaultHistory history_;
  DeviceStatus status_;
  WorkerLaunch launch_;
  std::unique_ptr<WorkerConnection> spawned_;
  std::unique_ptr<DeviceSession> session_;
};

}  // namespace offblas
