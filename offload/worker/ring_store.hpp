#pragma once

#include <deque>
#include <memory>

#include "offload/protocol/mapping.hpp"
#include "offload/worker/device.hpp"

namespace offblas {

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
// ended serve the next one. Any thread may call.
class RingStore {
 public:
  explicit RingStore(Board& board) : board_(board) {}

  std::unique_ptr<Rings> take(const PipelineParameters& pipeline);

  // Lets the driver move this memory over the link directly. Beyond the budget for pinned memory
  // it stays as it is, which is only slower.
  void pin(Rings& rings, const Device& device);

  // No transfer may be using them.
  void put_back(std::unique_ptr<Rings> rings, pid_t client, const Device& device);

 private:
  void discard_oldest(const Device& device);

  Board& board_;
  std::mutex mutex_;
  std::deque<std::unique_ptr<Rings>> spares_;
};

}  // namespace offblas
