#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "offload/protocol/channel.hpp"
#include "offload/protocol/mapping.hpp"
#include "offload/transport/device_fault.hpp"
#include "offload/transport/running_worker.hpp"
#include "offload/transport/worker_launch.hpp"

namespace offblas {

// A client's line to an offblas-worker, and the memory shared with it. Destruction hangs up, which
// ends a private worker.
class WorkerConnection {
 public:
  // Joins the shared worker or starts one, and returns while it loads the drivers. Throws
  // DeviceFault.
  explicit WorkerConnection(WorkerLaunch launch);
  WorkerConnection(const WorkerConnection&) = delete;
  WorkerConnection& operator=(const WorkerConnection&) = delete;
  ~WorkerConnection();

  // Waits for the worker's list of devices. Throws NoDevice or DeviceFault.
  void await_devices();
  const std::vector<DeviceInfo>& devices() const { return devices_; }

  const WorkerLaunch& launch() const { return launch_; }
  Channel& channel() const { return mapping_.as<Channel>(); }
  const std::shared_ptr<const Board>& board() const { return board_; }  // Null before the greeting.

  // Sends the first command, and returns the memory of the rings. Throws DeviceFault.
  Descriptor open(const command::Open& device);

  // Waits until the client's bell has rung since `seen`. Throws DeviceFault.
  void wait(std::uint32_t seen, std::chrono::microseconds spin, std::chrono::seconds deadline);

  // Throws DeviceFault if the worker has ended or hung up.
  void check_alive();

  // For a worker that hangs or computes wrongly. It is unfit for its other clients too.
  void kill_worker() const;

  // The last failure that the worker got round by itself, if there was one since the last call.
  std::optional<std::string> take_warning();

  // In a forked child: lets go of the parent's worker without disturbing it.
  void disown();

  // Called with the worker's process id whenever a wait drags on. It may throw to end the wait.
  std::function<void(pid_t)> supervisor;

 private:
  void spawn(int socket);
  Descriptor join();
  void await_greeting();
  std::optional<Message> await_message(std::chrono::seconds deadline);
  bool nap_until(const std::function<bool()>& nap, std::chrono::seconds deadline);
  [[noreturn]] void give_up(std::chrono::seconds deadline) const;
  bool is_connected() const;
  std::string last_output() const;

  WorkerLaunch launch_;
  Descriptor channel_file_;  // Until the worker has it.
  Mapping mapping_;
  GuardedDescriptor socket_, output_;
  off_t output_begin_ = 0;  // What lies before was printed for earlier clients.
  pid_t id_ = 0;            // From the kernel, since the worker's memory may be damaged.
  std::shared_ptr<const Board> board_;
  std::vector<DeviceInfo> devices_;
};

// Returns a worker that has listed its devices: `first`, if all goes well. If a driver takes that
// down as it loads, a second one leaves that driver out. If a shared one does not answer, a private
// one takes its place.
std::unique_ptr<WorkerConnection> start_worker(std::unique_ptr<WorkerConnection> first);

// A private one, for commands that measure or examine the device.
inline std::unique_ptr<WorkerConnection> start_worker(const Settings& settings) {
  return start_worker(std::make_unique<WorkerConnection>(private_launch(settings)));
}

}  // namespace offblas
