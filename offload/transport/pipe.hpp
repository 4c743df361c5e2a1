#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "offload/protocol/channel.hpp"
#include "offload/protocol/mapping.hpp"
#include "offload/transport/spin_lock.hpp"
#include "offload/transport/transfer.hpp"
#include "offload/verify/tile_check.hpp"

namespace offblas {

// The client's end of one stream. It hands out chunks in order to any number of copy threads, and
// tells the worker how far all of them have come. A chunk that was handed out is always copied
// whole.
class Pipe {
 public:
  // A pipe that is given the uploads carries the downloads.
  Pipe(Channel& channel, int shared_memory, const PipelineParameters& pipeline, int copy_threads,
       Pipe* uploads = nullptr);

  // Forgets the last job, which must have finished.
  void begin_job(bool flushes_subnormals);

  // Takes the ring's page faults now, which would double the time of the first calls. Only before
  // the first push.
  void touch_ring();

  // With a check, `sample_bytes` come first, and nothing from there on is copied until it passes.
  void push(const Transfer& transfer, const Region& region,
            std::unique_ptr<TileCheck> check = nullptr, Index sample_bytes = 0);

  // Does the arithmetic of one check ahead of its tile's arrival, if one is waiting for that.
  bool prepare_check();
  bool is_preparing_a_check() const { return checks_in_preparation_ != 0; }
  bool has_rejected_a_tile() const { return rejected_; }

  // From an unusual tile on, the rest of the job is dropped, and left to the host.
  bool is_dropping() const { return is_dropping_; }

  // Of this job's uploads up to a position, all of which must have been copied.
  OperandMagnitudes magnitudes_before(Index position, const Problem& problem);

  // The floating-point flags that this job's downloads have raised.
  int raised_flags() const { return raised_flags_; }

  // Copies one chunk, if the worker has made room or data for one.
  bool copy_chunk();

  // Whether everything pushed has been copied.
  bool is_drained() const { return copied_ == pushed_; }

  // Whether the worker claims to have moved more than was pushed. Nothing is copied on its word.
  bool is_overrun() const {
    const Index moved = moved_by_worker_;
    return moved > pushed_;
  }

  // Hands out nothing more, and waits for the chunks that are being copied.
  void close();

  // A running count. Once drained or closed, all these elements have been copied.
  Index elements_handed_out();

 private:
  struct Waiting {
    Transfer transfer;
    std::unique_ptr<TileCheck> check;  // Until a copy thread takes it.
    Index sample_bytes;
    Index shift;           // Without a ring: from a position in the stream to the place in memory.
    Index uploads_before;  // The position that the uploads had when a download was pushed.
  };
  struct Upload {
    const std::byte* address;
    Index end;  // In the stream.
    Magnitudes magnitudes{};
  };
  struct Chunk {
    Transfer transfer;
    Range elements;
    Index position;  // In the stream.
    std::byte* memory;
    std::unique_ptr<TileCheck> check{};  // If so, the chunk is a sample.
    Index uploads_before = 0;
  };

  std::optional<Chunk> claim();
  std::optional<Chunk> claim_sample(Index limit);
  std::byte* next_memory() const;
  void judge(const Chunk& sample);
  void release(Index position, const Magnitudes& seen);
  std::unique_lock<SpinLock> lock() { return std::unique_lock(lock_); }

  Pipe* uploads_;
  Direction direction_;
  Counter& told_to_worker_;
  const Counter& moved_by_worker_;
  Doorbell& worker_bell_;
  Doorbell& client_bell_;
  Timeline& timeline_;
  Index ring_bytes_;  // Zero without a ring.
  Mapping memory_;
  Index chunk_bytes_;
  int copy_threads_;
  std::atomic<Index> pushed_ = 0, copied_ = 0;
  std::atomic<int> checks_to_prepare_ = 0, checks_in_preparation_ = 0;
  std::atomic<bool> is_checking_ = false, rejected_ = false, is_dropping_ = false;
  std::atomic<int> raised_flags_ = 0;
  bool flushes_subnormals_ = false;

  SpinLock lock_;
  std::deque<Waiting> waiting_;
  std::deque<TileCheck*> unprepared_;
  std::deque<Upload> recent_uploads_;
  OperandMagnitudes earlier_uploads_;
  bool is_closed_ = false;
  Index next_element_ = 0;           // Of the first waiting transfer.
  std::atomic<Index> position_ = 0;  // Of that element in the stream.
  Index elements_handed_out_ = 0;
  std::vector<Index> being_copied_;  // Positions, ascending.
};

}  // namespace offblas
