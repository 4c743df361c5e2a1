#include "offload/transport/pipe.hpp"

#include <thread>

#include "offload/transport/device_fault.hpp"

namespace offblas {

Pipe::Pipe(Direction direction, Channel& channel, int shared_memory,
           const PipelineParameters& pipeline, int copy_threads)
    : client_bell_(channel.client_bell),
      timeline_(channel.timeline),
      ring_bytes_(pipeline.is_direct ? 0 : pipeline.ring_bytes),
      direction_(direction),
      client_counter_(direction == Direction::up ? channel.uploads.produced
                                                 : channel.downloads.consumed),
      worker_counter_(direction == Direction::up ? channel.uploads.consumed
                                                 : channel.downloads.produced),
      worker_bell_(channel.worker_bell),
      memory_(shared_memory, direction == Direction::up ? 0 : ring_bytes_,
              pipeline.is_direct ? mapped_bytes(pipeline) : ring_bytes_,
              pipeline.is_direct ? 1 : 2),
      chunk_bytes_(pipeline.chunk_bytes),
      copy_threads_(copy_threads) {
  being_copied_.reserve(copy_threads * kMaxChunksPerWindow);
}

// Asking the kernel to populate the mapping is not enough, since some kernels and sandboxes ignore
// the request. The pages are read and not written, because one read fault maps many pages at once.
void Pipe::touch_ring() {
  constexpr Index kSmallestPage = 4096;
  for (Index at = 0; at < ring_bytes_; at += kSmallestPage)
    static_cast<void>(*reinterpret_cast<volatile char*>(memory_.data() + at));
}

Pipe::QueuedTransfer Pipe::position_at_end(const Transfer& transfer, const Region& region) const {
  if (ring_bytes_ == 0 && region.offset + region.bytes > kMaxSharedBytes)
    throw DeviceFault("a pool outgrew the shared memory");
  return {transfer, pushed_, pushed_ + round_up(transfer.lines.bytes(), kAlignment),
          shared_offset(region.pool) + region.offset};
}

Index Pipe::copy_limit() const {
  const Index moved = worker_counter_;
  if (moved > pushed_) return 0;
  const Index limit = moved + (direction_ == Direction::up ? ring_bytes_ : 0);
  return next_position_ < std::min(limit, pushed_.load()) ? limit : 0;
}

Index Pipe::chunk_bytes(const Transfer& transfer) const {
  // With chunks smaller than this, copy threads would spend their time queueing for the pipe's
  // lock.
  constexpr Index kMinChunkBytes = 64 << 10;
  // A single line, such as a vector, reaches the device sooner in one transfer than in several.
  if (transfer.lines.cols == 1) return chunk_bytes_;
  return std::min(chunk_bytes_, std::max(kMinChunkBytes, transfer.lines.bytes() / copy_threads_));
}

Chunk Pipe::hand_out_chunk(const QueuedTransfer& from, const Block& place, Index next) {
  const Index position = next_position_.exchange(next);
  being_copied_.push_back(position);
  const MatrixView& lines = from.transfer.lines;
  const Index offset =
      ring_bytes_ > 0 ? position % ring_bytes_ : from.direct_offset + position - from.begin;
  return {place, col_major(lines.precision, memory_.data() + offset, place.rows.size(),
                           place.cols.size(), lines.rows)};
}

void Pipe::release(std::unique_lock<SpinLock> held, Index position, Index keep_from) {
  std::erase(being_copied_, position);
  // Chunks finish out of order, so the stream is complete only up to the oldest chunk that is still
  // being copied.
  const Index done =
      std::min(keep_from, being_copied_.empty() ? next_position_.load() : being_copied_.front());
  if (done == copied_) return;
  client_counter_ = copied_ = done;
  held.unlock();
  worker_bell_.ring();
}

void Pipe::close() {
  for (;; std::this_thread::yield()) {
    const auto held = lock();
    is_closed_ = true;
    if (being_copied_.empty()) return;
  }
}

}  // namespace offblas
