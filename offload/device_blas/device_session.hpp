#pragma once

#include <memory>

#include "offload/device_blas/routine.hpp"

namespace offblas {

// A connection to a worker process, with the device open. A session serves one thread at a time,
// and must be thrown away after a fault.
class DeviceSession {
 public:
  DeviceSession(std::unique_ptr<WorkerConnection> worker, std::size_t device, DeviceState state,
                int copy_threads);

  std::size_t index() const { return index_; }
  DeviceState& state() { return state_; }
  Pipeline& pipeline() { return pipeline_; }
  WorkerConnection& worker() { return *worker_; }

  // Marks the session as busy, so that the worker does not retire it for idleness before `release`.
  // Returns false if the worker already has. A new session is busy. Throws DeviceFault if the
  // worker has died.
  bool wake();
  void release();

  // Has the worker build and qualify a program, which then serves the calls of its precision.
  // Returns the worker's reason if that fails, and else an empty string.
  std::string try_variant(const command::Prepare& variant);

  // Frees the device memory of the resident matrices that have been given up. Throws DeviceFault.
  void free_lost_copies() {
    resident_slots_.free_lost();
    pipeline_.finish();
  }

  // What the device has made of a call. The host must compute whatever `progress` does not cover.
  struct Outcome {
    Progress progress{};
    std::optional<FixedText<512>> fault{};
    FaultKind kind = FaultKind::failure;
    // Set if the device was sound but the data needs the host, as a singular matrix does.
    std::optional<Reason> left_to_host{};
    // The floating-point exception flags that the call must raise in the caller's thread.
    int raised_flags = 0;
    // At least one multiply ran in emulated double precision, on the int8 units.
    bool was_emulated = false;
  };
  Outcome run(const Routine& routine, const DevicePlan& plan);

  // Plans and runs a call for a measurement, where no host fallback is wanted. Throws DeviceFault
  // unless the device computes all of it.
  void solve(const Routine& routine);
  void solve(const Problem& problem);

 private:
  std::unique_ptr<WorkerConnection> worker_;
  std::size_t index_;
  DeviceState state_;
  Pipeline pipeline_;
  ResidentSlots resident_slots_{pipeline_, worker_->channel()};
};

// Describes a device by its profile from the tuning database and its memory limits. Warns of
// database files that cannot be used.
DeviceState stored_state(const DeviceInfo& info, const Settings& settings, int ranks = 1);

// The measured speeds of host BLAS libraries. They come from the database files that name no
// device, since calls are placed before any device is known.
inline std::vector<HostSpeed> stored_host_speeds(const Settings& settings) {
  return stored_state({}, settings).profile.hosts;
}

struct ChosenDevice {
  std::size_t index;
  DeviceState state;
};

// Picks the device that the settings ask for from a worker's list. Throws NoDevice, which says why
// there is none.
ChosenDevice required_device(std::span<const DeviceInfo> devices, const Settings& settings);

// For the `offblas` command: starts a worker and picks the device that a program would use, or else
// a CPU device. Throws NoDevice.
ChosenDevice look_for_device(Settings settings);

// Opens the device that the settings ask for. Throws NoDevice or DeviceFault.
std::unique_ptr<DeviceSession> open_session(std::unique_ptr<WorkerConnection> worker,
                                            const Settings& settings, int copy_threads);

}  // namespace offblas
