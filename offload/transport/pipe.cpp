#include "offload/transport/pipe.hpp"

#include <thread>

#include "offload/transport/device_fault.hpp"
#include "offload/transport/trace.hpp"

namespace offblas {
namespace {

// Copy threads would queue up for the lock with less.
constexpr Index kSmallestSharedChunk = 64 << 10;

}  // namespace

Pipe::Pipe(Channel& channel, int shared_memory, const PipelineParameters& pipeline,
           int copy_threads, Pipe* uploads)
    : uploads_(uploads),
      direction_(uploads == nullptr ? Direction::up : Direction::down),
      told_to_worker_(direction_ == Direction::up ? channel.uploads.produced
                                                  : channel.downloads.consumed),
      moved_by_worker_(direction_ == Direction::up ? channel.uploads.consumed
                                                   : channel.downloads.produced),
      worker_bell_(channel.worker_bell),
      client_bell_(channel.client_bell),
      timeline_(channel.timeline),
      ring_bytes_(pipeline.is_direct ? 0 : pipeline.ring_bytes),
      memory_(shared_memory, direction_ == Direction::up ? 0 : ring_bytes_,
              pipeline.is_direct ? mapped_bytes(pipeline) : ring_bytes_,
              pipeline.is_direct ? 1 : 2),
      chunk_bytes_(pipeline.chunk_bytes),
      copy_threads_(copy_threads) {
  being_copied_.reserve(
      64);  // Copy threads must not allocate: they have nobody to report a failure to.
}

void Pipe::begin_job(bool flushes_subnormals) {
  const auto held = lock();
  flushes_subnormals_ = flushes_subnormals;
  is_dropping_ = false;
  raised_flags_ = 0;
  recent_uploads_.clear();
  earlier_uploads_ = {};
}

// `populate` is not enough: some kernels and sandboxes ignore it. A read maps many pages at once.
void Pipe::touch_ring() {
  constexpr Index kSmallestPage = 4096;
  for (Index at = 0; at < ring_bytes_; at += kSmallestPage)
    static_cast<void>(*reinterpret_cast<volatile char*>(memory_.data() + at));
}

void Pipe::push(const Transfer& transfer, const Region& region, std::unique_ptr<TileCheck> check,
                Index sample_bytes) {
  if (ring_bytes_ == 0 && region.offset + region.bytes > kMaxSharedBytes)
    throw DeviceFault("a pool outgrew the shared memory");
  const auto held = lock();
  waiting_.push_back({transfer, std::move(check), sample_bytes,
                      shared_offset(region.pool) + region.offset - pushed_,
                      uploads_ != nullptr ? uploads_->pushed_.load() : 0});
  const Index end = pushed_ + sample_bytes + round_up(transfer.lines.bytes(), kAlignment);
  if (direction_ == Direction::up) recent_uploads_.push_back({transfer.lines.data, end});
  pushed_ = end;
  if (waiting_.back().check) {
    unprepared_.push_back(waiting_.back().check.get());
    ++checks_to_prepare_;
  }
}

bool Pipe::prepare_check() {
  if (checks_to_prepare_ == 0) return false;
  auto held = lock();
  if (is_closed_ || unprepared_.empty()) return false;
  TileCheck* check = unprepared_.front();
  unprepared_.pop_front();
  --checks_to_prepare_;
  ++checks_in_preparation_;
  held.unlock();
  {
    const Traced traced(timeline_, Activity::check);
    check->prepare();
  }
  --checks_in_preparation_;
  return true;
}

std::byte* Pipe::next_memory() const {
  return memory_.data() +
         (ring_bytes_ > 0 ? position_ % ring_bytes_ : position_ + waiting_.front().shift);
}

std::optional<Pipe::Chunk> Pipe::claim_sample(Index limit) {
  Waiting& next = waiting_.front();
  if (position_ + std::max(next.sample_bytes, next.check->bytes_needed()) > limit ||
      uploads_->copied_ < next.uploads_before || !next.check->is_prepared() ||
      (next.check->needs_earlier_tiles() && !being_copied_.empty())) {
    return std::nullopt;
  }
  is_checking_ = true;
  being_copied_.push_back(position_);
  std::byte* memory = next_memory();
  return Chunk{
      next.transfer,      {}, position_.fetch_add(next.sample_bytes), memory, std::move(next.check),
      next.uploads_before};
}

std::optional<Pipe::Chunk> Pipe::claim() {
  const Index moved = moved_by_worker_;
  if (moved > pushed_) return std::nullopt;
  const Index limit = moved + (direction_ == Direction::up ? ring_bytes_ : 0);
  if (position_ >= std::min(limit, pushed_.load())) return std::nullopt;
  const auto held = lock();
  if (is_closed_ || is_checking_ || waiting_.empty()) return std::nullopt;
  if (waiting_.front().check) return claim_sample(limit);
  const MatrixView& lines = waiting_.front().transfer.lines;
  const Index element = element_bytes(lines.precision);
  // A short transfer goes in smaller chunks, so that all copy threads hasten it.
  Index count =
      std::min(chunk_bytes_, std::max(kSmallestSharedChunk, lines.bytes() / copy_threads_)) /
      element;
  if (waiting_.front().transfer.keeps_lines_whole || lines.rows * element <= kLongestWholeLineBytes)
    count = round_up(count, lines.rows);
  const Range elements{next_element_, std::min(lines.size(), next_element_ + count)};
  Index end = position_ + elements.size() * element;
  if (elements.end == lines.size()) end = round_up(end, kAlignment);
  if (end > limit) return std::nullopt;

  Chunk chunk{waiting_.front().transfer, elements, position_, next_memory()};
  being_copied_.push_back(position_);
  position_ = end;
  if (is_dropping_) chunk.elements = {};
  if (chunk.transfer.is_callers) elements_handed_out_ += chunk.elements.size();
  next_element_ = elements.end % lines.size();
  if (next_element_ == 0) waiting_.pop_front();
  return chunk;
}

// Later uploads stay out of it, so that the outcome does not depend on timing.
OperandMagnitudes Pipe::magnitudes_before(Index position, const Problem& problem) {
  const auto held = lock();
  for (; !recent_uploads_.empty() && recent_uploads_.front().end <= position;
       recent_uploads_.pop_front()) {
    const Upload& upload = recent_uploads_.front();
    const bool is_in_a = problem.a.spans(upload.address), is_in_b = problem.b.spans(upload.address);
    if (is_in_a || !is_in_b) earlier_uploads_.a.merge(upload.magnitudes);
    if (is_in_b || !is_in_a) earlier_uploads_.b.merge(upload.magnitudes);
  }
  return earlier_uploads_;
}

void Pipe::judge(const Chunk& sample) {
  const Traced traced(timeline_, Activity::check);
  const TileCheck& check = *sample.check;
  const Verdict verdict =
      is_dropping_
          ? Verdict::unusual
          : check.judge(sample.memory,
                        uploads_->magnitudes_before(sample.uploads_before, check.problem()),
                        flushes_subnormals_);
  is_dropping_ = verdict == Verdict::unusual;
  rejected_ = verdict == Verdict::wrong;
  is_checking_ = verdict == Verdict::wrong;
  client_bell_.ring();
}

void Pipe::release(Index position, const Magnitudes& seen) {
  auto held = lock();
  if (direction_ == Direction::up)
    std::ranges::upper_bound(recent_uploads_, position, {}, &Upload::end)->magnitudes.merge(seen);
  const bool was_oldest = being_copied_.front() == position;
  std::erase(being_copied_, position);
  if (!was_oldest) return;
  told_to_worker_ = copied_ = being_copied_.empty() ? position_.load() : being_copied_.front();
  held.unlock();
  worker_bell_.ring();
}

bool Pipe::copy_chunk() {
  const std::optional<Chunk> chunk = claim();
  if (!chunk) return false;
  Magnitudes seen;
  if (chunk->check) {
    judge(*chunk);
  } else {
    const bool is_up = direction_ == Direction::up;
    const Traced traced(timeline_, is_up ? Activity::copy_in : Activity::copy_out,
                        chunk->elements.size() * element_bytes(chunk->transfer.lines.precision));
    if (is_up) {
      seen = copy_to_ring(chunk->transfer, chunk->elements, chunk->memory);
    } else if (const int flags = copy_from_ring(chunk->transfer, chunk->elements, chunk->memory)) {
      raised_flags_ |= flags;
    }
  }
  release(chunk->position, seen);
  return true;
}

void Pipe::close() {
  for (;; std::this_thread::yield()) {
    const auto held = lock();
    is_closed_ = true;
    if (being_copied_.empty() && checks_in_preparation_ == 0) return;
  }
}

Index Pipe::elements_handed_out() {
  const auto held = lock();
  return elements_handed_out_;
}

}  // namespace offblas
