#include "offload/transport/download_pipe.hpp"

#include "offload/transport/trace.hpp"

namespace offblas {

void DownloadPipe::begin_job(bool flushes_subnormals) {
  const auto held = lock();
  flushes_subnormals_ = flushes_subnormals;
  verdict_ = Verdict::right;
  first_rejected_ = INT64_MAX;
  raised_flags_ = 0;
}

void DownloadPipe::push(const Transfer& transfer, const Region& region) {
  // A result may overwrite caller's memory that earlier uploads have yet to read, so it must wait
  // for them. Downloads into the library's own buffers must not wait: in direct mode (no ring
  // buffers) a download holds up kernels, and the uploads may be waiting for those kernels.
  const Index uploads_before = transfer.is_caller_data ? uploads_.pushed() : 0;
  auto download =
      std::make_shared<Download>(Download{position_at_end(transfer, region), uploads_before});
  const auto held = lock();
  pushed_ = waiting_.emplace_back(std::move(download))->end;
}

bool DownloadPipe::open_window(Index limit) {
  if (waiting_.empty() || opened_ - judged_ == std::ssize(windows_)) return false;
  const Download& next = *waiting_.front();
  DownloadCheck* check = next.transfer.check.get();
  const Index wanted_lines = ceil_div(chunk_bytes(next.transfer), next.line_bytes());
  const Range lines = (check != nullptr ? check->window_from(next_line_, wanted_lines)
                                        : Range{0, wanted_lines}.shifted(next_line_))
                          .within({0, next.transfer.lines.cols});
  const bool is_written_first = check == nullptr || check->may_write_first();
  const Index chunks = std::clamp<Index>(lines.size() / wanted_lines, 1, kMaxChunksPerWindow);
  const Index chunk_lines = ceil_div(lines.size(), chunks);
  // A thread that holds a chunk must never have to wait for the worker. A window that is judged
  // before it is written therefore opens only when all its lines have arrived.
  const Index needed = is_written_first ? lines.begin + chunk_lines : lines.end;
  if (next.position_of(0, needed) > limit || uploads_.copied() < next.uploads_before) return false;
  if (check != nullptr && check->problem() != nullptr && next_line_ == 0) {
    check->begin(uploads_.magnitudes_before(next.uploads_before, *check->problem()),
                 flushes_subnormals_);
  }
  window(opened_++) = {.download = waiting_.front(),
                       .lines = lines,
                       .chunk_lines = chunk_lines,
                       .is_written_first = is_written_first,
                       .lines_to_sum = lines.size()};
  return is_handing_out_window_ = true;
}

DownloadPipe::Claim DownloadPipe::claim_chunk() {
  Window& newest = window(opened_ - 1);
  const Download& download = *newest.download;
  const MatrixView& all_lines = download.transfer.lines;
  const Range lines{next_line_, std::min(newest.lines.end, next_line_ + newest.chunk_lines)};
  const Chunk chunk =
      hand_out_chunk(download, {{0, all_lines.rows}, lines}, download.position_of(0, lines.end));
  if (lines.begin == newest.lines.begin) {
    newest.in_ring = chunk.in_ring;
    newest.in_ring.cols = newest.lines.size();
  }
  is_handing_out_window_ = lines.end < newest.lines.end;
  next_line_ = lines.end % all_lines.cols;
  if (next_line_ == 0) waiting_.pop_front();
  return {chunk, opened_ - 1, newest.download};
}

bool DownloadPipe::copy_chunk() {
  const Index limit = copy_limit();
  if (limit == 0) return false;
  auto held = lock();
  if (is_closed_ || (!is_handing_out_window_ && !open_window(limit))) return false;
  const Window& newest = window(opened_ - 1);
  if (newest.download->position_of(0, std::min(newest.lines.end, next_line_ + newest.chunk_lines)) >
      limit)
    return false;
  const bool is_written_first = newest.is_written_first;
  const Claim claimed = claim_chunk();
  held.unlock();
  process_chunk(claimed, is_written_first);
  return true;
}

void DownloadPipe::process_chunk(const Claim& claimed, bool is_written_first) {
  const Chunk& chunk = claimed.chunk;
  const Transfer& transfer = claimed.download->transfer;
  const Index number = claimed.window_number;
  if (number < first_rejected_) {
    const TraceScope traced(timeline_, is_written_first ? Activity::copy_out : Activity::check,
                            chunk.in_ring.bytes());
    if (is_written_first) {
      copy_from_ring(transfer, chunk, transfer.check.get());
    } else {
      transfer.check->add(chunk.in_ring, chunk.place, [](Index) {});
    }
  }
  auto held = lock();
  if ((window(number).lines_to_sum -= chunk.place.cols.size()) == 0) {
    while (summed_ < opened_ && window(summed_).lines_to_sum == 0) ++summed_;
    held.unlock();
    judge(number);
  } else if (!is_written_first && is_handing_out_window_ && opened_ == number + 1) {
    // The window cannot be judged until all its chunks are summed, and no other thread may come to
    // help. This thread therefore takes the next chunk itself before it waits for the verdict.
    const Claim next = claim_chunk();
    held.unlock();
    process_chunk(next, /*is_written_first=*/false);
  } else {
    held.unlock();
  }
  if (!is_written_first) {
    for (Backoff backoff; judged_ <= number;) backoff.pause();
    if (number < first_rejected_) {
      const TraceScope traced(timeline_, Activity::copy_out, chunk.in_ring.bytes());
      if (const int flags = copy_from_ring(transfer, chunk)) raised_flags_ |= flags;
    }
  }
  held.lock();
  // The check may still read a window that has not been judged, so the worker must not overwrite
  // that window's part of the ring buffer.
  const Index keep_from = judged_ < opened_ ? window(judged_).position() : INT64_MAX;
  release(std::move(held), claimed.download->position_of(0, chunk.place.cols.begin), keep_from);
}

void DownloadPipe::judge(Index number) {
  Window& summed = window(number);
  Verdict verdict = Verdict::right;
  if (DownloadCheck* check = summed.download->transfer.check.get();
      check != nullptr && number < first_rejected_) {
    const TraceScope traced(timeline_, Activity::check);
    const auto await_sums = [this, number] {
      for (Backoff backoff; summed_ < number;) backoff.pause();
      return number < first_rejected_;
    };
    const auto await_writes = [this, number] {
      for (Backoff backoff; copied() < window(number).position();) backoff.pause();
      return number < first_rejected_;
    };
    verdict = check->judge({summed.lines, summed.in_ring, await_sums, await_writes});
  }
  const auto held = lock();
  summed.verdict = verdict;
  // Verdicts arrive in any order, but take effect in the order of the windows.
  for (; judged_ < opened_ && window(judged_).verdict; ++judged_) {
    Window& oldest = window(judged_);
    const Transfer& transfer = oldest.download->transfer;
    if (judged_ < first_rejected_ && oldest.verdict != Verdict::right) {
      first_rejected_ = judged_.load();
      verdict_ = oldest.verdict.value_or(Verdict::wrong);
      client_bell_.ring();
    }
    if (judged_ < first_rejected_ && transfer.is_caller_data)
      elements_accepted_ += oldest.lines.size() * transfer.lines.rows;
    oldest.download.reset();
  }
}

}  // namespace offblas
