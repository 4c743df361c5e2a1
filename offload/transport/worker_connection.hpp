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

// A program's connection to an offblas-worker, the process that runs the OpenCL driver: a socket
// and the memory shared with it. A worker is either shared with other programs or private to this
// one. Destruction closes the socket, which ends a private worker.
class WorkerConnection {
 public:
  // Connects to the shared worker or starts a new one. Returns without waiting for the worker to
  // load the OpenCL drivers. Throws DeviceFault.
  explicit WorkerConnection(WorkerLaunch launch);
  ~WorkerConnection();

  // Waits until the worker has loaded the drivers and listed its devices. Throws NoDevice or
  // DeviceFault.
  void await_devices();
  const std::vector<DeviceInfo>& devices() const { return devices_; }

  const WorkerLaunch& launch() const { return launch_; }
  Channel& channel() const { return mapping_.as<Channel>(); }

  // The worker's read-only status page, or null until the worker's first message has arrived.
  const std::shared_ptr<const Board>& board() const { return board_; }

  // Sends the first command, which opens a device. Returns the file descriptor of the shared memory
  // through which matrix data passes. Throws DeviceFault.
  Descriptor open(const command::Open& device);

  // Waits until the count of the client's doorbell differs from `seen`, polling for `spin` before
  // sleeping. Throws DeviceFault if the worker ends, or if `deadline` passes first.
  void wait(std::uint32_t seen, std::chrono::microseconds spin, std::chrono::seconds deadline);

  // Throws DeviceFault, with the cause if that is known, if the worker has ended or closed the
  // connection.
  void check_alive();

  // Kills a worker that hangs or computes wrong results. A shared worker is killed too, since it is
  // then equally unfit for its other clients.
  void kill_worker() const;

  // Returns the message of the latest failure that the worker recovered from by itself, if there
  // has been one since the previous call of this function.
  std::optional<std::string> take_warning();

  // For the child after a fork: closes the inherited file descriptors without disturbing the
  // worker, which still serves the parent.
  void disown();

  // An optional callback that gets the worker's process id about every 20 ms of a wait. It may
  // throw to end the wait.
  std::function<void(pid_t)> supervisor;

 private:
  // Starts a worker process. A private worker inherits `socket`; for a shared one that is -1.
  void spawn(int socket);

  // Connects to the shared worker's address, and starts a worker if none listens there. Returns an
  // empty descriptor if that fails, or if another user holds the address.
  Descriptor connect_to_shared();

  // Waits for the worker's first message, which brings its process id, status page and output file.
  void await_greeting();
  std::optional<Message> await_message(std::chrono::seconds deadline);

  // Calls `poll_once`, which sleeps briefly, until it returns true. Returns false if `deadline`
  // passes first.
  bool poll_until(const std::function<bool()>& poll_once, std::chrono::seconds deadline);

  // Kills a worker that has missed `deadline`, and throws the DeviceFault that says so.
  [[noreturn]] void kill_as_stalled(std::chrono::seconds deadline) const;
  bool is_connected() const;

  // The last few hundred bytes that the worker or its driver printed, as one line for an error
  // message.
  std::string output_tail() const;

  WorkerLaunch launch_;

  // The shared memory file that holds the Channel. It is closed once it has been sent to the
  // worker.
  Descriptor channel_file_;
  Mapping mapping_;

  // The socket to the worker, and the in-memory file that receives its standard output and error.
  GuardedDescriptor socket_, output_;

  // The size of the worker's output file when this client connected. Text before that offset
  // concerns earlier clients.
  off_t output_begin_ = 0;

  // The worker's process id, or zero until it has answered. The id comes from the kernel's socket
  // credentials, since a faulty worker may have corrupted the shared memory.
  pid_t worker_pid_ = 0;
  std::shared_ptr<const Board> board_;
  std::vector<DeviceInfo> devices_;
};

// Waits for `worker` to list its devices, and returns it or a replacement. If a driver crashes the
// worker while loading, a second worker is started that leaves that driver out. If a shared worker
// does not answer, a private one takes its place.
std::unique_ptr<WorkerConnection> start_worker(std::unique_ptr<WorkerConnection> worker);

// Starts a private worker and waits for its list of devices, for the commands that measure or
// examine a device.
inline std::unique_ptr<WorkerConnection> start_worker(const Settings& settings) {
  return start_worker(std::make_unique<WorkerConnection>(private_launch(settings)));
}

}  // namespace offblas
