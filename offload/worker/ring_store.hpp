#pragma once

#include <condition_variable>
#include <deque>
#include <memory>

#include "offload/protocol/mapping.hpp"
#include "offload/worker/device.hpp"

namespace offblas {

struct Client;

// The worker has run out of descriptors or address space for a new client's rings.
struct NoRings : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The memory through which one client's data passes: two rings, or two pools in direct mode.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
struct Rings {
  explicit Rings(const PipelineParameters& pipeline);

  const bool is_direct;
  const Index bytes;
  const Descriptor file;
  const Mapping memory;
  cl::Buffer pinned{};
  pid_t last_client = 0;
};

// Allocating and pinning rings takes longer than a medium-sized call, so those of a client that has
// ended serve the next one, once they have been zeroed. Direct mode's pools are never reused. Any
// thread may call.
class RingStore {
 public:
  explicit RingStore(Board& board) : board_(board) {}

  // Throws NoRings.
  std::unique_ptr<Rings> take(const PipelineParameters& pipeline);

  // Lets the driver move this memory over the link directly. Beyond the budget for pinned memory
  // it stays as it is, which is only slower.
  void pin(Rings& rings, const Device& device);

  // Zeroes the client's data in these pinned rings, and keeps them for a later client. The worker
  // must have hung up on the client, and no transfer may be using the rings.
  void put_back(std::unique_ptr<Rings> rings, const Client& client, const Device& device);

 private:
  void unpin(const Rings& rings, const Device& device);
  void discard_oldest(const Device& device);

  Board& board_;
  std::mutex mutex_;
  std::deque<std::unique_ptr<Rings>> spares_;
  int being_cleared_ = 0;  // Rings that are about to join the spares.
  std::condition_variable cleared_;
};

}  // namespace offblas
