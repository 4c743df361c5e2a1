#pragma once

#include "offload/protocol/commands.hpp"
#include "offload/protocol/doorbell.hpp"
#include "offload/protocol/timeline.hpp"

namespace offblas {

// A position in a byte stream or in the command queue, on a cache line of its own. The value only
// grows, and only one of the two processes (client or worker) writes it.
struct alignas(64) Counter : std::atomic<Index> {
  using std::atomic<Index>::operator=;
};

// The direction of a transfer: `up` is from host to device, and `down` is from device to host.
enum class Direction { up, down };

// The total bytes written to, and read from, the ring buffer that carries the data of one
// direction. In direct mode (a device that shares host memory) there are no ring buffers: the
// client's copy threads access the device buffers themselves, and the counter that the worker
// writes tells them up to which byte they may.
struct RingCounters {
  Counter produced, consumed;
};

// The state of a client's session with the worker. The client sets `busy` for the length of each
// call. The worker ends a session by changing `idle` to `retired` with a compare-and-swap, so it
// can never end the session of a client that has just begun a call.
enum class Phase : std::uint32_t { starting, busy, idle, retired };

// The reason why a healthy worker has disconnected one client, while it goes on serving the others.
enum class Ending : std::uint32_t { none, out_of_memory, memory_in_use, invalid_command, no_rings };

// The shared memory through which one client process and the worker communicate: a command queue,
// progress counters and status fields. Matrix data travels separately. The client can overwrite any
// field at any time, so the worker validates whatever it reads here.
struct Channel {
  static constexpr Index kQueueLength = 512;  // The most commands that may be unfinished at once.
  static constexpr std::size_t kMaxDevices = 64;

  // The OpenCL devices that the worker has found. The worker writes them before it changes `phase`
  // from Phase::starting.
  std::size_t device_count = 0;
  std::array<DeviceInfo, kMaxDevices> devices;

  std::atomic<Phase> phase;
  std::atomic<Ending> ending;

  // The error message if the worker has ended the session, or if the last Prepare command (a kernel
  // build) has failed. Empty otherwise.
  FixedText<512> refusal;

  // Nonzero if the kernels built by the last Prepare command flush subnormal numbers to zero.
  int flushes_subnormals = 0;

  // How many fp64 multiplies have been emulated on the int8 units. A multiply that the emulation
  // left to the native kernel, because of its data, is not counted.
  std::atomic<std::uint64_t> emulated_products;

  // The message of the latest failure that the worker has recovered from, for the client to report.
  FixedText<512> warning;
  std::atomic<int> has_warning;
  void note_warning(std::string_view words) {
    warning = words;
    has_warning = 1;
  }

  // The size of the buffer in each slot for a resident matrix, or zero if the worker has none there
  // or has evicted it. A size that the client reads after setting Phase::busy holds for its whole
  // call, unless the client's own commands change it.
  std::array<std::atomic<Index>, kResidentSlots> resident_bytes;

  // Each process sleeps on its own bell, and the other process rings that bell after making
  // progress.
  Doorbell client_bell, worker_bell;

  RingCounters uploads, downloads;

  // The client has put `submitted` commands in `queue`, and the worker has finished every command
  // numbered below `completed`. Command number i is at index i % kQueueLength.
  Counter submitted, completed;
  std::array<Command, kQueueLength> queue;
  Timeline timeline;
};

// Direct mode only: the byte offset at which a host-accessible pool starts in the shared memory.
constexpr Index shared_offset(Pool pool) { return pool == Pool::result ? kMaxSharedBytes : 0; }

// The size of the shared memory, separate from the Channel, that carries a client's matrix data. It
// holds the two ring buffers or, in direct mode, the two host-accessible pools. Only the pages that
// have been touched take up physical memory.
inline Index mapped_bytes(const PipelineParameters& pipeline) {
  return 2 * (pipeline.is_direct ? kMaxSharedBytes : pipeline.ring_bytes);
}

static_assert(kLargestRingBytes <= kMaxSharedBytes);
static_assert(std::atomic<Index>::is_always_lock_free);

}  // namespace offblas
