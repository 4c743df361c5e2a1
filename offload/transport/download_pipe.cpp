#include "offload/transport/download_pipe.hpp"

#include "offload/transport/trace.hpp"

namespace offblas {

void DownloadPipe::begin_job(bool flushes_subnormals) {
  const auto held = lock();
  flushes_subnormals_ = flushes_subnormals;
  verdict_ = Verdict::right;
  first_dropped_ = INT64_MAX;
  raised_flags_ = 0;
}

void DownloadPipe::push(const Transfer& transfer, const Region& region) {
  // A result may overwrite what earlier uploads read. Nothing else must wait for them: without
  // rings a download holds up the kernels that they may be waiting for.
  const Index uploads_before = transfer.is_callers ? uploads_.pushed() : 0;
  auto download = std::make_shared<Download>(Download{place(transfer, region), uploads_before});
  const auto held = lock();
  pushed_ = waiting_.emplace_back(std::move(download))->end;
}

template <class Condition>
void DownloadPipe::await(Condition is_met) {
  for (Backoff backoff; !is_met();) backoff.pause();
}

bool DownloadPipe::open_window(Index limit) {
  if (waiting_.empty() || opened_ - judged_ == std::ssize(windows_)) return false;
  const Download& next = *waiting_.front();
  DownloadCheck* check = next.transfer.check.get();
  const Index wanted = ceil_div(chunk_bytes(next.transfer), next.line_bytes());
  const Range lines = (check != nullptr ? check->window_from(next_line_, wanted)
                                        : Range{0, wanted}.shifted(next_line_))
                          .within({0, next.transfer.lines.cols});
  const bool is_written_first = check == nullptr || check->may_write_first();
  const Index chunks = std::clamp<Index>(lines.size() / wanted, 1, kMaxChunksPerWindow);
  const Index chunk_lines = ceil_div(lines.size(), chunks);
  // Threads that hold chunks must never wait for the worker.
  const Index needed = is_written_first ? lines.begin + chunk_lines : lines.end;
  if (next.position_of(0, needed) > limit || uploads_.copied() < next.uploads_before) return false;
  if (check != nullptr && check->problem() != nullptr && next_line_ == 0) {
    check->begin(uploads_.magnitudes_before(next.uploads_before, *check->problem()),
                 flushes_subnormals_);
  }
  window(opened_++) = {waiting_.front(), lines, chunk_lines, is_written_first, {},
                       lines.size(),     {}};
  return is_handing_out_window_ = true;
}

DownloadPipe::Claim DownloadPipe::claim() {
  Window& last = window(opened_ - 1);
  const Download& download = *last.download;
  const MatrixView& all = download.transfer.lines;
  const Range lines{next_line_, std::min(last.lines.end, next_line_ + last.chunk_lines)};
  const Chunk chunk =
      hand_out(download, {{0, all.rows}, lines}, download.position_of(0, lines.end));
  if (lines.begin == last.lines.begin) {
    last.in_ring = chunk.in_ring;
    last.in_ring.cols = last.lines.size();
  }
  is_handing_out_window_ = lines.end < last.lines.end;
  next_line_ = lines.end % all.cols;
  if (next_line_ == 0) waiting_.pop_front();
  return {chunk, opened_ - 1, last.download};
}

bool DownloadPipe::copy_chunk() {
  const Index limit = this->limit();
  if (limit == 0) return false;
  auto held = lock();
  if (is_closed_ || (!is_handing_out_window_ && !open_window(limit))) return false;
  const Window& last = window(opened_ - 1);
  if (last.download->position_of(0, std::min(last.lines.end, next_line_ + last.chunk_lines)) >
      limit)
    return false;
  const bool is_written_first = last.is_written_first;
  const Claim own = claim();
  held.unlock();
  copy(own, is_written_first);
  return true;
}

void DownloadPipe::copy(const Claim& own, bool is_written_first) {
  const Chunk& chunk = own.chunk;
  const Transfer& transfer = own.download->transfer;
  const Index number = own.window_number;
  if (number < first_dropped_) {
    const Traced traced(timeline_, is_written_first ? Activity::copy_out : Activity::check,
                        chunk.in_ring.bytes());
    if (is_written_first) {
      copy_from_ring(transfer, chunk, transfer.check.get());
    } else {
      transfer.check->add(chunk.in_ring, chunk.place, [](Index) {});
    }
  }
  auto held = lock();
  if ((window(number).lines_to_add -= chunk.place.cols.size()) == 0) {
    while (added_ < opened_ && window(added_).lines_to_add == 0) ++added_;
    held.unlock();
    judge(number);
  } else if (!is_written_first && is_handing_out_window_ && opened_ == number + 1) {
    // No other thread may come for the rest of the window.
    const Claim next = claim();
    held.unlock();
    copy(next, false);
  } else {
    held.unlock();
  }
  if (!is_written_first) {
    await([&] { return judged_ > number; });
    if (number < first_dropped_) {
      const Traced traced(timeline_, Activity::copy_out, chunk.in_ring.bytes());
      if (const int flags = copy_from_ring(transfer, chunk)) raised_flags_ |= flags;
    }
  }
  held.lock();
  const Index kept = judged_ < opened_ ? window(judged_).position() : INT64_MAX;
  release(std::move(held), own.download->position_of(0, chunk.place.cols.begin), kept);
}

void DownloadPipe::judge(Index number) {
  Window& own = window(number);
  Verdict verdict = Verdict::right;
  if (DownloadCheck* check = own.download->transfer.check.get();
      check != nullptr && number < first_dropped_) {
    const Traced traced(timeline_, Activity::check);
    const auto await_sums = [this, number] {
      await([&] { return added_ >= number; });
      return number < first_dropped_;
    };
    const auto await_writes = [this, number] {
      await([&] { return copied() >= window(number).position(); });
      return number < first_dropped_;
    };
    verdict = check->judge({own.lines, own.in_ring, await_sums, await_writes});
  }
  const auto held = lock();
  own.verdict = verdict;
  for (; judged_ < opened_ && window(judged_).verdict; ++judged_) {
    Window& oldest = window(judged_);
    const Transfer& transfer = oldest.download->transfer;
    if (judged_ < first_dropped_ && oldest.verdict != Verdict::right) {
      first_dropped_ = judged_.load();
      verdict_ = oldest.verdict.value_or(Verdict::wrong);
      client_bell_.ring();
    }
    if (judged_ < first_dropped_ && transfer.is_callers)
      elements_accepted_ += oldest.lines.size() * transfer.lines.rows;
    oldest.download.reset();
  }
}

}  // namespace offblas
