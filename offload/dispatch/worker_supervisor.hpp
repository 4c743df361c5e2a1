#pragma once

#include "offload/device_blas/device_session.hpp"
#include "offload/dispatch/fault_history.hpp"
#include "offload/report/report.hpp"
#include "system/clock.hpp"
#include "tuning_db/machine_record.hpp"

namespace offblas {

// All that a decision needs to know of the device and its worker. A copy is cheap, and stays valid
// while the supervisor goes on.
struct DeviceStatus {
  std::shared_ptr<const DeviceState> device;  // Null until some worker has found the device.
  // The device's place in the worker's list, which is only a guess until then.
  std::size_t index = 0;
  // The shared worker's table of its kernels and clients, while such a worker serves this process.
  std::shared_ptr<const Board> board;
  bool is_ruled_out = false;
  bool is_running = false;
  Seconds back_off_until = 0;
  PerPrecision<ProgramSet>
      cached_programs{};  // Those that would load from disk, and need no build.
};

// Manages a process's worker: joins or starts one, has it build kernels, replaces it after a fault,
// and warns the user. A supervisor serves one thread at a time.
class WorkerSupervisor {
 public:
  // Starts nothing, but reads what earlier workers have recorded of the machine's devices. The
  // device that is opened, and its faults, are counted in `report`.
  WorkerSupervisor(const Settings& settings, int copy_threads, Report& report, Clock clock);

  const DeviceStatus& status() const { return status_; }

  // Connects to a worker, starting one if need be. That reads the environment and forks, so one of
  // the program's own threads must call it before each `prepare`. Returns false after a fault.
  bool spawn() noexcept;
  bool has_lingering_worker() const { return launch_.options.lingers; }

  // Opens the device, builds the best variant of the kernels that works, and calibrates it if
  // nobody has. Returns false after a fault.
  bool prepare(std::span<const RequiredKernels> kernels) noexcept;

  // Runs a call on the device. Returns nothing if the worker has ended since it was prepared, so
  // that the call must be decided again.
  std::optional<DeviceSession::Outcome> run(const Routine& routine,
                                            const DevicePlan& plan) noexcept;

  // Frees the device memory of the resident matrices that have been given up. The worker must be
  // running.
  void free_lost_copies() noexcept;

  // Closes the inherited connections in a forked child, which must never use or destroy this
  // object.
  void disown();

 private:
  void start();
  std::unique_ptr<WorkerConnection> connect();
  void build(RequiredKernels kernels, FaultHistory::Attempt& attempt);
  void try_to_build(const command::Prepare& variant, FaultHistory::Attempt& attempt);
  void publish(DeviceState device);
  // Builds the plan's emulation kernel unless it is there, as when only a very long call repays it.
  // Returns false if that fails, so that the call must be planned anew.
  bool has_emulation_for(const DevicePlan& plan, Precision precision) noexcept;
  void write_trace() noexcept;
  bool wake() noexcept;
  void release() noexcept;
  void end_session() noexcept;
  void count_fault() noexcept;
  void note_warning(WorkerConnection& worker) noexcept;
  void note_fault(std::string_view cause, FaultKind kind,
                  const FaultHistory::Attempt& attempt) noexcept;

  const Settings& settings_;
  const int copy_threads_;
  Report& report_;
  const Clock clock_;
  const MachineRecord machine_;
  FaultHistory history_;
  DeviceStatus status_;
  WorkerLaunch launch_;
  std::unique_ptr<WorkerConnection> spawned_;
  std::unique_ptr<DeviceSession> session_;
};

}  // namespace offblas
