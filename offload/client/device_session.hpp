#pragma once

#include <memory>

#include "heuristics/decision.hpp"
#include "offload/client/pipeline.hpp"

namespace offblas {

// One worker with its device open. It serves one thread at a time, and nobody after a fault.
class DeviceSession {
 public:
  DeviceSession(std::unique_ptr<WorkerProcess> worker, std::size_t device, const Settings& settings,
                int lanes);

  const DeviceState& state() const { return state_; }
  Pipeline& pipeline() { return pipeline_; }
  WorkerProcess& worker() { return *worker_; }

  // Keeps the worker from retiring until `rest`. False if it already has. A new session is awake.
  // Throws DeviceFault if the worker has died.
  bool wake();
  void rest();

  // Settles on the profile's first variant that builds and passes its self-test, if any does.
  void prepare(Precision precision);

  // Whether this variant now serves the precision. If not, a warning has said why.
  bool try_variant(Precision precision, const KernelParameters& kernel);

  struct Outcome {
    Index elements_delivered = 0;
    std::optional<FixedText<512>> fault{};  // If so, the rest is the host's to finish.
  };
  Outcome run(Job job, std::span<const TilePlan> plans);

 private:
  Log log_;
  std::unique_ptr<WorkerProcess> worker_;
  DeviceState state_;
  Pipeline pipeline_;
};

// Starts a worker on the device that the settings ask for. Throws NoDevice or DeviceFault.
std::unique_ptr<DeviceSession> start_session(const Settings& settings, int lanes);

}  // namespace offblas
