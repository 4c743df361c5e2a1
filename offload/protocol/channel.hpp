#pragma once

#include "offload/protocol/commands.hpp"
#include "offload/protocol/doorbell.hpp"
#include "offload/protocol/timeline.hpp"

namespace offblas {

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

// A worker may retire an idle session, but never under a client that has just begun a call.
enum class Phase : std::uint32_t { starting, busy, idle, retired };

// Why a worker that is sound has hung up on one client.
enum class Ending : std::uint32_t { none, out_of_memory, memory_in_use, invalid_command, no_rings };

// The memory that a client shares with its worker. The worker trusts none of it.
struct Channel {
  static constexpr Index kQueueLength = 512;
  static constexpr std::size_t kMaxDevices = 64;

  // Written by the worker before it leaves Phase::starting.
  std::size_t device_count = 0;
  std::array<DeviceInfo, kMaxDevices> devices;

  std::atomic<Phase> phase;
  std::atomic<Ending> ending;
  FixedText<512> refusal;      // Why the session ended, or the last Prepare failed. Else empty.
  int flushes_subnormals = 0;  // Whether the kernels of that Prepare do so.
  std::atomic<std::uint64_t> emulated_products;  // Not those that were declined.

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

// The data lies in memory of its own: the two rings, or else the two pools that copy threads reach.
// Only the pages in use take up any.

constexpr bool is_reached_by_host(Pool pool) {
  return pool == Pool::staging || pool == Pool::result;
}

constexpr Index shared_offset(Pool pool) { return pool == Pool::result ? kMaxSharedBytes : 0; }

inline Index mapped_bytes(const PipelineParameters& pipeline) {
  return 2 * (pipeline.is_direct ? kMaxSharedBytes : pipeline.ring_bytes);
}

static_assert(kLargestRingBytes <= kMaxSharedBytes);
static_assert(std::atomic<Index>::is_always_lock_free);

}  // namespace offblas
