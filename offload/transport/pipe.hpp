#pragma once

#include <mutex>

#include "offload/protocol/channel.hpp"
#include "offload/protocol/mapping.hpp"
#include "offload/protocol/spin_lock.hpp"
#include "offload/transport/transfer.hpp"

namespace offblas {

// The program's end of one byte stream to or from the worker (the process that runs the OpenCL
// driver). The data passes through a ring: a circular buffer in shared memory. In direct mode there
// is no ring, and threads copy straight to or from the device's memory. The pipe hands out chunks
// in order to any number of copy threads, and tells the worker how far all of them have come. Copy
// threads must not throw, since they have no caller to report a failure to.
class Pipe {
 public:
  Pipe(Direction direction, Channel& channel, int shared_memory, const PipelineParameters& pipeline,
       int copy_threads);

  // Reads every page of the ring buffer, so that its page faults happen now. They would otherwise
  // double the time of the first calls. Call this only before the first transfer is queued.
  void touch_ring();

  // The total bytes that have been queued in this stream, and the byte position up to which all
  // copying has finished. Both only grow.
  Index pushed() const { return pushed_; }
  Index copied() const { return copied_; }
  bool is_drained() const { return copied_ == pushed_; }

  // Whether the worker claims to have transferred more bytes than were ever queued. Such a worker
  // is faulty, and nothing is copied on the strength of its claim.
  bool is_overrun() const {
    const Index moved = worker_counter_;
    return moved > pushed_;
  }

  // Stops handing out chunks, and waits for the threads that are still copying one.
  void close();

 protected:
  // A transfer, with the byte positions in the stream at which it begins and ends.
  struct QueuedTransfer {
    Transfer transfer;
    Index begin, end;

    // Direct mode (no ring buffer) only: the byte offset of the transfer's device region in the
    // memory that is shared with the worker.
    Index direct_offset;

    Index line_bytes() const {
      return transfer.lines.rows * element_bytes(transfer.lines.precision);
    }

    // The byte position in the stream of an element of a line (a contiguous column or row). The
    // line after the last gives the transfer's end, which includes its alignment padding.
    Index position_of(Index element, Index line) const {
      if (line == transfer.lines.cols) return end;
      return begin + line * line_bytes() + element * element_bytes(transfer.lines.precision);
    }
  };

  // Gives a transfer its byte positions at the end of the stream. The caller must add the result to
  // its queue, and then set `pushed_` to the result's `end`.
  QueuedTransfer position_at_end(const Transfer& transfer, const Region& region) const;

  // The byte position up to which the worker has freed space (for uploads) or delivered data (for
  // downloads). Returns zero if that leaves nothing to copy. Needs no lock.
  Index copy_limit() const;

  // The bytes that one thread should copy at a time. A short transfer gets smaller chunks, so that
  // all copy threads can take part in it.
  Index chunk_bytes(const Transfer& transfer) const;

  // Records that a thread is about to copy the block `place` of a transfer, and finds that block in
  // the shared memory. `next` is the stream position of the first element that remains to be handed
  // out afterwards. The lock must be held.
  Chunk hand_out_chunk(const QueuedTransfer& from, const Block& place, Index next);

  // Marks the chunk at stream position `position` as copied, tells the worker of any progress, and
  // unlocks `held`. Progress is not reported beyond `keep_from`, so that the worker leaves the ring
  // buffer untouched from there on.
  void release(std::unique_lock<SpinLock> held, Index position, Index keep_from = INT64_MAX);

  std::unique_lock<SpinLock> lock() { return std::unique_lock(lock_); }

  Doorbell& client_bell_;
  Timeline& timeline_;

  // The size of the ring buffer, or zero in direct mode, which has none.
  const Index ring_bytes_;
  std::atomic<Index> pushed_ = 0;
  bool is_closed_ = false;

  // The stream positions of the chunks that threads are copying now, in ascending order.
  std::vector<Index> being_copied_;

 private:
  Direction direction_;

  // In shared memory: the byte position up to which this process has copied. The worker reads it.
  Counter& client_counter_;

  // In shared memory: the byte position up to which the worker has transferred to or from the
  // device.
  const Counter& worker_counter_;
  Doorbell& worker_bell_;

  // The ring buffer, mapped twice in a row so that a chunk which wraps around is contiguous. In
  // direct mode, the device's memory pools instead.
  Mapping memory_;
  Index chunk_bytes_;
  int copy_threads_;
  std::atomic<Index> copied_ = 0;
  SpinLock lock_;

  // The stream position of the first element that has not been handed to a copy thread.
  std::atomic<Index> next_position_ = 0;
};

// The most chunks into which a window (the lines of a download that are judged together) is cut.
// One thread may hold all of them at once.
inline constexpr Index kMaxChunksPerWindow = 64;

}  // namespace offblas
