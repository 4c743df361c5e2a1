#pragma once

#include "offload/protocol/channel.hpp"
#include "offload/protocol/worker_options.hpp"
#include "offload/worker/memory_budget.hpp"
#include "offload/worker/ring_store.hpp"

namespace offblas {

// What the threads of a worker have in common. It is never destroyed: releasing objects under
// commands in flight can hang a driver that has failed.
class Worker {
 public:
  explicit Worker(WorkerOptions worker_options);

  // The first to ask loads the drivers.
  void list_devices(Channel& channel);

  // Throws InvalidCommand unless this worker can open the device in that way.
  void check(const command::Open& open) const;

  // The first to ask makes the context.
  Device& open(std::size_t index);

  // A worker that lingers ends at this time if it has no client.
  Seconds stays_until() const { return stays_until_; }
  void stay_until(Seconds time);

  const WorkerOptions options;
  const Descriptor board_file;
  const Mapping board_memory;
  Board& board;
  RingStore rings;
  MemoryBudget budget;
  std::atomic<bool> is_stopping = false;  // Sessions end as soon as they are between calls.

 private:
  std::mutex mutex_;
  std::optional<std::vector<FoundDevice>> devices_;
  std::string discovery_warning_;
  std::optional<Device> device_;
  std::atomic<Seconds> stays_until_ = 0;
};

// One connection. The listener and the thread that serves it both keep it.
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
  std::atomic<bool> has_gone = false;
};

}  // namespace offblas
