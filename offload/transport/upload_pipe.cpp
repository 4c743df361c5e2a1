#include "offload/transport/upload_pipe.hpp"

#include "offload/transport/trace.hpp"
#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

void UploadPipe::begin_job() {
  const auto held = lock();
  uploads_.clear();
  next_upload_ = 0;
  job_magnitudes_ = {};
}

void UploadPipe::push(const Transfer& transfer, const Region& region) {
  Upload upload{position_at_end(transfer, region), 0, transfer.lines.rows};
  const Index bytes = chunk_bytes(transfer), line_bytes = upload.line_bytes();
  upload.chunk_lines = ceil_div(bytes, line_bytes);
  const bool cuts_lines =
      line_bytes > bytes || std::ranges::any_of(transfer.taps, &Tap::adds_lines_together);
  if (cuts_lines && !transfer.generator) {
    // Cut the lines into pieces, so that a chunk takes about a page or more from each of many
    // lines. The worker cannot send any of those lines until their last pieces are copied, so
    // together they may fill only an eighth of the buffer.
    constexpr Index kPage = 4096, kCacheLine = 64;
    const Index room = (ring_bytes_ > 0 ? ring_bytes_ : kMaxSharedBytes) / 8;
    const Index most_lines = std::clamp<Index>(room / line_bytes, 1, transfer.lines.cols);
    const Index pieces = std::max<Index>(1, line_bytes / std::max(kPage, bytes / 2 / most_lines));
    const Index piece_bytes = round_up(ceil_div(line_bytes, pieces), kCacheLine);
    upload.chunk_lines = std::min(most_lines, ceil_div(bytes, piece_bytes));
    upload.chunk_length = piece_bytes / element_bytes(transfer.lines.precision);
  }
  const auto held = lock();
  pushed_ = uploads_.emplace_back(std::move(upload)).end;
}

bool UploadPipe::copy_chunk() {
  const Index limit = copy_limit();
  if (limit == 0) return false;
  auto held = lock();
  if (is_closed_ || next_upload_ == uploads_.size()) return false;
  Upload& upload = uploads_[next_upload_];
  const MatrixView& lines = upload.transfer.lines;
  const Block place = {{next_element_, std::min(lines.rows, next_element_ + upload.chunk_length)},
                       {next_line_, std::min(lines.cols, next_line_ + upload.chunk_lines)}};
  const bool ends_lines = place.rows.end == lines.rows;
  const Index end = ends_lines ? upload.position_of(0, place.cols.end)
                               : upload.position_of(place.rows.end, place.cols.end - 1);
  if (end > limit) return false;
  const Index position = upload.position_of(next_element_, next_line_);
  next_element_ = ends_lines ? 0 : place.rows.end;
  if (ends_lines) next_line_ = place.cols.end;
  const Chunk chunk = hand_out_chunk(upload, place, upload.position_of(next_element_, next_line_));
  if (next_line_ == lines.cols) {
    next_line_ = 0;
    ++next_upload_;
  }
  held.unlock();

  Magnitudes magnitudes;
  {
    const TraceScope traced(timeline_, Activity::copy_in, chunk.in_ring.bytes());
    magnitudes = copy_to_ring(upload.transfer, chunk);
  }
  held.lock();
  upload.magnitudes.merge(magnitudes);
  release(std::move(held), position);
  return true;
}

// Uploads beyond `position` are left out even if they have been copied already, so that the result
// does not depend on the timing of the threads.
OperandMagnitudes UploadPipe::magnitudes_before(Index position, const Problem& problem) {
  const auto held = lock();
  for (; !uploads_.empty() && uploads_.front().end <= position; --next_upload_) {
    const Upload& upload = uploads_.front();
    const std::byte* address = upload.transfer.lines.data;
    const bool is_in_a = problem.a.spans(address), is_in_b = problem.b.spans(address);
    if (is_in_a || !is_in_b) job_magnitudes_.a.merge(upload.magnitudes);
    if (is_in_b || !is_in_a) job_magnitudes_.b.merge(upload.magnitudes);
    uploads_.pop_front();
  }
  return job_magnitudes_;
}

}  // namespace offblas
