#pragma once

#include <memory>

#include "heuristics/decision.hpp"
#include "offload/client/pipeline.hpp"

namespace offblas {

// One worker with its device open. It serves one thread at a time, and nobody after a fault.
class DeviceSession {
 public:
  DeviceSession(std::unique_ptr<WorkerProcess> worker, std::size_t device, DeviceState state,
                int lanes);

  std::size_t index() const { return index_; }
  DeviceState& state() { return state_; }
  Pipeline& pipeline() { return pipeline_; }
  WorkerProcess& worker() { return *worker_; }

  // Keeps the worker from retiring until `rest`. False if it already has. A new session is awake.
  // Throws DeviceFault if the worker has died.
  bool wake();
  void rest();

  // Makes the variant, or the panel kernels for it, serve its precision, if it builds and
  // qualifies; else returns why not.
  std::string try_variant(const command::Prepare& variant);

  struct Outcome {
    Index elements_delivered = 0;           // Of a factorisation, the columns.
    std::optional<FixedText<512>> fault{};  // If so, the rest is the host's to finish.
    FaultKind kind = FaultKind::failure;
    bool has_extreme_values = false;  // Then too.
  };
  Outcome run(Job job, std::span<const TilePlan> plans);

  // For measurements: plans the problem, and throws DeviceFault unless the device solves all of it.
  void solve(const Problem& problem);

 private:
  std::unique_ptr<WorkerProcess> worker_;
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
std::unique_ptr<DeviceSession> open_session(std::unique_ptr<WorkerProcess> worker,
                                            const Settings& settings, int lanes);

}  // namespace offblas
