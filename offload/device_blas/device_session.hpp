#pragma once

#include <memory>

#include "offload/device_blas/routine.hpp"

namespace offblas {

// A connection to a worker, with the device open. It serves one thread at a time, and nobody after
// a fault.
class DeviceSession {
 public:
  DeviceSession(std::unique_ptr<WorkerConnection> worker, std::size_t device, DeviceState state,
                int copy_threads);

  std::size_t index() const { return index_; }
  DeviceState& state() { return state_; }
  Pipeline& pipeline() { return pipeline_; }
  WorkerConnection& worker() { return *worker_; }

  // Keeps the worker from retiring until `release`. False if it already has. A new session is
  // awake. Throws DeviceFault if the worker has died.
  bool wake();
  void release();

  // Makes the variant, or the LAPACK kernels or an emulation for it, serve its precision, if it
  // builds and qualifies; else returns why not.
  std::string try_variant(const command::Prepare& variant);

  // Whatever `progress` lacks is the host's to finish.
  struct Outcome {
    Progress progress{};
    std::optional<FixedText<512>> fault{};
    FaultKind kind = FaultKind::failure;
    std::optional<Reason> left_to_host{};  // Because of the data.
    int raised_flags = 0;                  // Floating-point flags that the caller is to see.
    bool was_emulated = false;             // Some of its multiplies.
  };
  Outcome run(const Routine& routine, const DevicePlan& plan);

  // For measurements: plans the call, and throws DeviceFault unless the device solves all of it.
  void solve(const Routine& routine);
  void solve(const Problem& problem);

 private:
  std::unique_ptr<WorkerConnection> worker_;
  std::size_t index_;
  DeviceState state_;
  Pipeline pipeline_;
};

// The device with its stored profile. Warns of files that cannot be used.
DeviceState stored_state(const DeviceInfo& info, const Settings& settings, int ranks = 1);

// From the files that name no device, since calls are placed before one is known.
inline std::vector<HostSpeed> stored_host_speeds(const Settings& settings) {
  return stored_state({}, settings).profile.hosts;
}

struct ChosenDevice {
  std::size_t index;
  DeviceState state;
};

// The one that the settings ask for. Throws NoDevice.
ChosenDevice required_device(std::span<const DeviceInfo> devices, const Settings& settings);

// For commands: the one that a program would use, or else a CPU device. Throws NoDevice.
ChosenDevice look_for_device(Settings settings);

// Opens the device that the settings ask for. Throws NoDevice or DeviceFault.
std::unique_ptr<DeviceSession> open_session(std::unique_ptr<WorkerConnection> worker,
                                            const Settings& settings, int copy_threads);

}  // namespace offblas
