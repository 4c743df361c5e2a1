#pragma once

#include <condition_variable>
#include <deque>
#include <memory>

#include "offload/protocol/mapping.hpp"
#include "offload/worker/device.hpp"

namespace offblas {

struct Client;

// Thrown when the worker lacks the file descriptors or the address space to create a new client's
// ring buffers.
struct NoRings : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The shared host memory through which one client's matrix data passes. It holds two ring buffers,
// one for uploads and one for downloads. In direct mode, where the device shares the host's memory,
// it holds two of the device's buffers instead.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
struct Rings {
  explicit Rings(const PipelineParameters& pipeline);

  const bool is_direct;
  const Index bytes;  // The size of both halves together.
  const Descriptor file;
  const Mapping memory;
  cl::Buffer pinned{};    // The OpenCL buffer that keeps the memory pinned, or null.
  pid_t last_client = 0;  // The process that used this memory last, and may still map it.
};

// Hands out ring buffers to clients, and keeps those of departed clients, zeroed, for reuse:
// allocating and pinning new ones takes longer than a medium-sized call. The memory of direct mode
// is never reused. Thread-safe.
class RingStore {
 public:
  explicit RingStore(Board& board) : board_(board) {}

  // Returns spare ring buffers of the right size, or else new ones. Throws NoRings on failure.
  std::unique_ptr<Rings> take(const PipelineParameters& pipeline);

  // Pins the rings' memory, so that the driver can transfer it by DMA. If the budget for pinned
  // memory is used up, the memory stays unpinned, which only makes transfers slower.
  void pin(Rings& rings, const Device& device);

  // Zeroes a client's data in these pinned rings, and keeps them for a later client. The worker
  // must have disconnected the client, and no transfer may still be using the rings.
  void put_back(std::unique_ptr<Rings> rings, const Client& client, const Device& device);

 private:
  void unpin(const Rings& rings, const Device& device);
  void discard_oldest(const Device& device);

  Board& board_;
  std::mutex mutex_;
  std::deque<std::unique_ptr<Rings>> spares_;  // Zeroed and still pinned, oldest first.
  int being_cleared_ = 0;  // How many Rings are being zeroed, and will then join `spares_`.
  std::condition_variable cleared_;
};

}  // namespace offblas
