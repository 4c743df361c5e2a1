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
      told_to_worker_(direction == Direction::up ? channel.uploads.produced
                                                 : channel.downloads.consumed),
      moved_by_worker_(direction == Direction::up ? channel.uploads.consumed
                                                  : channel.downloads.produced),
      worker_bell_(channel.worker_bell),
      memory_(shared_memory, direction == Direction::up ? 0 : ring_bytes_,
              pipeline.is_direct ? mapped_bytes(pipeline) : ring_bytes_,
              pipeline.is_direct ? 1 : 2),
      chunk_bytes_(pipeline.chunk_bytes),
      copy_threads_(copy_threads) {
  being_copied_.reserve(copy_threads * kMaxChunksPerWindow);
}

// `populate` is not enough: some kernels and sandboxes ignore it. A read maps many pages at once.
void Pipe::touch_ring() {
  constexpr Index kSmallestPage = 4096;
  for (Index at = 0; at < ring_bytes_; at += kSmallestPage)
    static_cast<void>(*reinterpret_cast<volatile char*>(memory_.data() + at));
}

Pipe::Pushed Pipe::place(const Transfer& transfer, const Region& region) const {
  if (ring_bytes_ == 0 && region.offset + region.bytes > kMaxSharedBytes)
    throw DeviceFault("a pool outgrew the shared memory");
  return {transfer, pushed_, pushed_ + round_up(transfer.lines.bytes(), kAlignment),
          shared_offset(region.pool) + region.offset};
}

Index Pipe::limit() const {
  const Index moved = moved_by_worker_;
  if (moved > pushed_) return 0;
  const Index limit = moved + (direction_ == Direction::up ? ring_bytes_ : 0);
  return position_ < std::min(limit, pushed_.load()) ? limit : 0;
}

Index Pipe::chunk_bytes(const Transfer& transfer) const {
  constexpr Index kSmallestShared = 64
                                    << 10;  // Copy threads would queue up for the lock with less.
  return std::min(chunk_bytes_, std::max(kSmallestShared, transfer.lines.bytes() / copy_threads_));
}

Chunk Pipe::hand_out(const Pushed& from, const Block& place, Index next) {
  const Index position = position_.exchange(next);
  being_copied_.push_back(position);
  const MatrixView& lines = from.transfer.lines;
  const Index offset =
      ring_bytes_ > 0 ? position % ring_bytes_ : from.offset + position - from.begin;
  return {place, col_major(lines.precision, memory_.data() + offset, place.rows.size(),
                           place.cols.size(), lines.rows)};
}

void Pipe::release(std::unique_lock<SpinLock> held, Index position, Index kept) {
  std::erase(being_copied_, position);
  const Index done =
      std::min(kept, being_copied_.empty() ? position_.load() : being_copied_.front());
  if (done == copied_) return;
  told_to_worker_ = copied_ = done;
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
