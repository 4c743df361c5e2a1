#pragma once

#include <climits>

#include "offload/protocol/commands.hpp"
#include "offload/protocol/doorbell.hpp"
#include "offload/protocol/timeline.hpp"

namespace offblas {

// The worker inherits the shared memory as this descriptor. Its standard streams are one socket,
// whose closing tells either side that the other has gone.
inline constexpr int kChannelDescriptor = 3;

// The worker's first byte on the socket, by which the client learns its process id.
inline constexpr char kGreeting = '\0';

// A position in a stream or queue. It only grows, and one process writes it.
struct alignas(64) Counter : std::atomic<Index> {
  using std::atomic<Index>::operator=;
};

enum class Direction { up, down };

// Bytes flowing one way through a ring. Without rings the copy threads copy straight to and from
// the pools, and the worker's counter says how far they may.
struct RingCounters {
  Counter produced, consumed;
};

// An idle worker may retire, but never under a client that has just begun a call.
enum class Phase : std::uint32_t { starting, busy, idle, retired };

// The start of the shared memory. The two rings follow, or else the two pools that copy threads
// reach.
struct Channel {
  static constexpr Index kQueueLength = 512;
  static constexpr std::size_t kMaxDevices = 64;

  // A library and a worker from different builds must not talk.
  static constexpr std::string_view kProtocol = OFFBLAS_PROTOCOL;
  FixedText<64> protocol;
  FixedText<PATH_MAX> cache_folder;
  bool isolates_drivers;  // Tries each driver in a process of its own before loading it.

  // Written by the worker before it leaves Phase::starting.
  std::size_t device_count;
  std::array<DeviceInfo, kMaxDevices> devices;

  std::atomic<Phase> phase;
  std::atomic<int> ran_out_of_memory;  // Set before the worker ends for that reason.
  FixedText<512> refusal;              // Why the last Prepare failed; empty if it did not.
  int flushes_subnormals;              // Whether its kernels do so.

  // The last failure that the worker got round by itself.
  FixedText<512> warning;
  std::atomic<int> has_warning;
  void note_warning(std::string_view words) {
    warning = words;
    has_warning = 1;
  }

  Doorbell client_bell, worker_bell;
  RingCounters uploads, downloads;
  Counter submitted, completed;
  std::array<Command, kQueueLength> queue;
  Timeline timeline;
};

// Offsets in the shared memory. Only the pages in use take up any.
inline constexpr Index kRingsOffset = Index{2} << 20;
inline constexpr Index kSharedBytes = kRingsOffset + 2 * kMaxSharedBytes;

constexpr bool is_reached_by_host(Pool pool) {
  return pool == Pool::staging || pool == Pool::result;
}

// Counts from kRingsOffset.
constexpr Index shared_offset(Pool pool) { return pool == Pool::result ? kMaxSharedBytes : 0; }

inline Index mapped_bytes(const PipelineParameters& pipeline) {
  return 2 * (pipeline.is_direct ? kMaxSharedBytes : pipeline.ring_bytes);
}

static_assert(kLargestRingBytes <= kMaxSharedBytes);
static_assert(sizeof(Channel) <= kRingsOffset);
static_assert(std::atomic<Index>::is_always_lock_free);

}  // namespace offblas
