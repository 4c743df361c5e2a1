#pragma once

#include <deque>
#include <mutex>

#include "offload/protocol/channel.hpp"
#include "offload/protocol/mapping.hpp"
#include "offload/protocol/spin_lock.hpp"
#include "offload/transport/transfer.hpp"

namespace offblas {

// The client's end of one stream. It hands out chunks in order to any number of copy threads, and
// tells the worker how far all of them have come. Copy threads must not throw: they have nobody to
// report a failure to.
class Pipe {
 public:
  Pipe(Direction direction, Channel& channel, int shared_memory, const PipelineParameters& pipeline,
       int copy_threads);

  // Takes the ring's page faults now, which would double the time of the first calls. Only before
  // the first push.
  void touch_ring();

  // Positions in the stream.
  Index pushed() const { return pushed_; }
  Index copied() const { return copied_; }
  bool is_drained() const { return copied_ == pushed_; }

  // Whether the worker claims to have moved more than was pushed. Nothing is copied on its word.
  bool is_overrun() const {
    const Index moved = moved_by_worker_;
    return moved > pushed_;
  }

  // Hands out nothing more, and waits for the chunks that are being copied.
  void close();

 protected:
  // A transfer with its place in the stream.
  struct Pushed {
    Transfer transfer;
    Index begin, end;
    Index offset;  // Without a ring: of its place in the shared memory.

    Index line_bytes() const {
      return transfer.lines.rows * element_bytes(transfer.lines.precision);
    }
    Index position_of(Index along, Index line) const {
      if (line == transfer.lines.cols) return end;
      return begin + line * line_bytes() + along * element_bytes(transfer.lines.precision);
    }
  };

  // The caller adds it to its queue, and then sets `pushed_` to its end.
  Pushed place(const Transfer& transfer, const Region& region) const;

  // How far the worker has made room or data. Zero if that gives nothing to copy.
  Index limit() const;

  // A short transfer goes in smaller chunks, so that all copy threads hasten it.
  Index chunk_bytes(const Transfer& transfer) const;

  // With the lock held. `next` is the position of the first element that is then left.
  Chunk hand_out(const Pushed& from, const Block& place, Index next);

  // Takes the lock from the caller. The ring stays in use from `kept` on.
  void release(std::unique_lock<SpinLock> held, Index position, Index kept = INT64_MAX);

  std::unique_lock<SpinLock> lock() { return std::unique_lock(lock_); }

  Doorbell& client_bell_;
  Timeline& timeline_;
  const Index ring_bytes_;  // Zero without a ring.
  std::atomic<Index> pushed_ = 0;
  bool is_closed_ = false;
  std::vector<Index> being_copied_;  // Positions, ascending.

 private:
  Direction direction_;
  Counter& told_to_worker_;
  const Counter& moved_by_worker_;
  Doorbell& worker_bell_;
  Mapping memory_;
  Index chunk_bytes_;
  int copy_threads_;
  std::atomic<Index> copied_ = 0;
  SpinLock lock_;
  std::atomic<Index> position_ = 0;  // Of the first element that has not been handed out.
};

// One thread may hold this many chunks of a window.
inline constexpr Index kMaxChunksPerWindow = 64;

}  // namespace offblas
