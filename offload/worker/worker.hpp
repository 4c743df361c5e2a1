#pragma once

#include "offload/protocol/channel.hpp"
#include "offload/protocol/worker_options.hpp"
#include "offload/worker/memory_budget.hpp"
#include "offload/worker/ring_store.hpp"

namespace offblas {

// The state that all threads of the worker process share. The object is never destroyed, because
// releasing OpenCL objects while commands are in flight can hang a driver that has failed.
class Worker {
 public:
  explicit Worker(WorkerOptions worker_options);

  // Writes the list of OpenCL devices into a client's channel. The first call loads the drivers.
  void list_devices(Channel& channel);

  // Throws InvalidCommand unless this worker serves the requested device, and the device supports
  // the requested transfer mode.
  void check_can_open(const command::Open& open) const;

  // Returns the worker's one device. The first call opens device number `index`, and creates its
  // OpenCL context.
  Device& open(std::size_t index);

  // The time until which a worker with the `lingers` option waits for new clients when it has none.
  // `stay_until` postpones that time, and never brings it forward.
  Seconds stays_until() const { return stays_until_; }
  void stay_until(Seconds time);

  const WorkerOptions options;
  const Descriptor board_file;
  const Mapping board_memory;
  Board& board;
  RingStore rings;
  MemoryBudget budget;

  // Set on SIGTERM. Each client's session then ends as soon as the client is between calls.
  std::atomic<bool> is_stopping = false;

 private:
  std::mutex mutex_;
  std::optional<std::vector<FoundDevice>> devices_;
  std::string discovery_warning_;  // A warning from loading the drivers, which every client gets.
  std::optional<Device> device_;
  std::atomic<Seconds> stays_until_ = 0;
};

// The connection to one client process, which occupies an entry of the status board for as long as
// it exists. The listener and the thread that serves the client own the object jointly.
struct Client {
  Client(Descriptor connection, int channel_file, Board::Client& board_entry, pid_t id);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  const Descriptor socket;
  const Mapping memory;
  Channel& channel;
  Board::Client& entry;
  const pid_t process;
  std::atomic<bool> has_gone = false;  // Set by the listener once the socket or the process ends.
};

}  // namespace offblas
