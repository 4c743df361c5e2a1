#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "offload/protocol/channel.hpp"
#include "offload/protocol/mapping.hpp"
#include "offload/transport/device_fault.hpp"
#include "offload/transport/spawn.hpp"
#include "system/files.hpp"
#include "system/settings.hpp"

namespace offblas {

// A running offblas-worker and the memory shared with it. Destruction ends it.
class WorkerProcess {
 public:
  // Returns at once, while the worker loads the drivers. Throws DeviceFault.
  explicit WorkerProcess(const std::string& cache_folder,
                         std::vector<std::string> environment = worker_environment(),
                         bool isolates_drivers = false);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  // Waits for the worker's list of devices. Throws NoDevice or DeviceFault.
  void await_devices();
  const std::vector<DeviceInfo>& devices() const { return devices_; }

  const std::vector<std::string>& environment() const { return environment_; }
  Channel& channel() const { return *reinterpret_cast<Channel*>(mapping_.data()); }

  // For mapping the rings, once.
  GuardedDescriptor take_shared_memory() { return std::move(memory_); }

  // Waits until the client's bell has rung since `seen`. Throws DeviceFault.
  void wait(std::uint32_t seen, std::chrono::microseconds spin, std::chrono::seconds deadline);

  // Throws DeviceFault if the worker has ended.
  void check_alive();

  // The last failure that the worker got round by itself, if there was one since the last call.
  std::optional<std::string> take_warning();

  // In a forked child: lets go of the parent's worker without disturbing it.
  void disown();

  // Called with the worker's process id whenever a wait drags on. It may throw to end the wait.
  std::function<void(pid_t)> supervisor;

 private:
  bool read_output();

  std::vector<std::string> environment_;
  GuardedDescriptor memory_;
  Mapping mapping_;
  GuardedDescriptor socket_;
  pid_t id_ = 0;  // From the kernel, since the worker's memory may be damaged.
  std::string last_output_;
  std::vector<DeviceInfo> devices_;
};

// Returns a worker that has listed its devices: `first`, if given. If a driver takes that down as
// it loads, a second one leaves that driver out.
std::unique_ptr<WorkerProcess> start_worker(const Settings& settings,
                                            std::unique_ptr<WorkerProcess> first = nullptr);

}  // namespace offblas
