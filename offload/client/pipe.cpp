#include "offload/client/pipe.hpp"

#include <thread>

namespace offblas {

Pipe::Pipe(Direction direction, Channel& channel, int shared_memory,
           const PipelineParameters& pipeline)
    : direction_(direction),
      copied_(direction == Direction::up ? channel.uploads.produced : channel.downloads.consumed),
      moved_by_worker_(direction == Direction::up ? channel.uploads.consumed
                                                  : channel.downloads.produced),
      worker_bell_(channel.worker_bell),
      ring_(shared_memory, kRingsOffset + (direction == Direction::up ? 0 : pipeline.ring_bytes),
            pipeline.ring_bytes, 2),
      ring_bytes_(pipeline.ring_bytes),
      piece_bytes_(pipeline.piece_bytes) {
  being_copied_.reserve(64);  // Lanes must not allocate: they have nobody to report a failure to.
}

// The lock is held for nanoseconds, and sleeping on it would cost a lane half a piece.
std::unique_lock<std::mutex> Pipe::lock() {
  for (int attempt = 0; attempt < 200; ++attempt) {
    if (mutex_.try_lock()) return {mutex_, std::adopt_lock};
    relax();
  }
  return std::unique_lock(mutex_);
}

void Pipe::push(const Transfer& transfer) {
  const auto held = lock();
  waiting_.push_back(transfer);
  pushed_ += round_up(transfer.lines.bytes(), kAlignment);
}

std::optional<Pipe::Piece> Pipe::claim() {
  const Index limit = moved_by_worker_ + (direction_ == Direction::up ? ring_bytes_ : 0);
  if (position_ >= std::min(limit, pushed_.load())) return std::nullopt;
  const auto held = lock();
  if (waiting_.empty()) return std::nullopt;
  const MatrixView& lines = waiting_.front().lines;
  const Index element = element_bytes(lines.precision);
  Index count = piece_bytes_ / element;
  if (lines.rows * element <= kLongestWholeLineBytes) count = round_up(count, lines.rows);
  const Range elements{next_element_, std::min(lines.size(), next_element_ + count)};
  Index end = position_ + elements.size() * element;
  if (elements.end == lines.size()) end = round_up(end, kAlignment);
  if (end > limit) return std::nullopt;

  const Piece piece{waiting_.front(), elements, position_};
  being_copied_.push_back(position_);
  position_ = end;
  elements_handed_out_ += elements.size();
  next_element_ = elements.end % lines.size();
  if (next_element_ == 0) waiting_.pop_front();
  return piece;
}

void Pipe::release(Index position) {
  auto held = lock();
  const bool was_oldest = being_copied_.front() == position;
  std::erase(being_copied_, position);
  if (!was_oldest) return;
  copied_ = being_copied_.empty() ? position_.load() : being_copied_.front();
  held.unlock();
  worker_bell_.ring();
}

bool Pipe::copy_piece() {
  const std::optional<Piece> piece = claim();
  if (!piece) return false;
  std::byte* memory = ring_.data() + piece->position % ring_bytes_;
  if (direction_ == Direction::up) {
    copy_to_ring(piece->transfer, piece->elements, memory);
  } else {
    copy_from_ring(piece->transfer, piece->elements, memory);
  }
  release(piece->position);
  return true;
}

void Pipe::close() {
  for (;; std::this_thread::yield()) {
    const auto held = lock();
    waiting_.clear();
    if (being_copied_.empty()) return;
  }
}

Index Pipe::elements_handed_out() {
  const auto held = lock();
  return elements_handed_out_;
}

}  // namespace offblas
