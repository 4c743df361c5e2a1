#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "offload/client/device_fault.hpp"
#include "offload/protocol/channel.hpp"
#include "offload/protocol/mapping.hpp"
#include "settings/files.hpp"
#include "settings/settings.hpp"

namespace offblas {

// A running offblas-worker and the memory shared with it. Destruction ends it.
class WorkerProcess {
 public:
  // Returns once the worker has listed its devices. Throws NoDevice or DeviceFault.
  WorkerProcess(const std::string& executable, const std::string& cache_folder,
                bool isolates_drivers);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  Channel& channel() const { return *reinterpret_cast<Channel*>(mapping_.data()); }
  std::vector<DeviceInfo> devices() const;

  // For mapping the rings, once.
  Descriptor take_shared_memory() { return std::move(memory_); }

  // Waits until the client's bell has rung since `seen`. Throws DeviceFault.
  void wait(std::uint32_t seen, std::chrono::microseconds spin, std::chrono::seconds deadline);

  // Throws DeviceFault if the worker has ended.
  void check_alive();

  // In a forked child: lets go of the parent's worker without disturbing it.
  void disown();

 private:
  void end();
  bool still_owns_socket() const;
  bool read_output();

  Descriptor memory_;
  Mapping mapping_;
  Descriptor socket_;
  ino_t socket_inode_ = 0;
  std::string last_output_;
};

// If a driver takes the first worker down as it loads, a second one leaves that driver out.
std::unique_ptr<WorkerProcess> start_worker(const Settings& settings);

}  // namespace offblas
