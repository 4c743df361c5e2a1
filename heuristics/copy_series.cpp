#include "heuristics/copy_series.hpp"

namespace offblas {
namespace {

// Each thread that shares a strided ?copy gets at least this many elements.
constexpr Index kElementsWorthAThread = 256;
constexpr int kMaxSpreadThreads = 16;

// No helper thread is started until slow strided copies have taken this long on one thread.
// Starting the threads then adds only about a tenth to that time.
constexpr Seconds kSerialTimeBeforeThreads = 20e-3;

// A series of copies first runs on one thread for this many calls and this long, to measure its
// speed. The calls cover as many columns as share a cache line, and the time is long beside that of
// waking a thread.
constexpr Index kTrialCalls = 16;
constexpr Seconds kTrialSeconds = 300e-6;

// Copies that take less than this on average stay on one thread, since handing work to the other
// threads takes about a microsecond.
constexpr Seconds kShortestCall = 2e-6;

// A series of copies stops using several threads once they have lost kLargestLoss against one
// thread. If they save more than kClearGain, the next series uses them from its first call.
constexpr Seconds kLargestLoss = 300e-6, kClearGain = 5e-3;

// After several threads have lost time, copies stay on one thread for this multiple of the loss.
constexpr double kBackOffPerLoss = 30;

}  // namespace

bool may_spread(const MatrixView& from, const MatrixView& to) {
  const Index stride = std::max(std::abs(from.row_stride), std::abs(to.row_stride));
  const Index bytes = element_bytes(from.precision);
  if (from.rows < kShortestSpreadCopy || stride < kLeastSpreadStrideBytes / bytes ||
      to.row_stride == 0)
    return false;
  const auto [first_read, last_read] = std::minmax({from.data, from.at(from.rows - 1, 0)});
  const auto [first_written, last_written] = std::minmax({to.data, to.at(to.rows - 1, 0)});
  return last_read + bytes <= first_written || last_written + bytes <= first_read;
}

int threads_for_copy(Index length, int allowed, bool is_allocating_pages) {
  // Every copy waits for its slowest thread, so none should share its core with an allocating one.
  if (is_allocating_pages) allowed -= allowed / 4;
  return static_cast<int>(
      std::min<Index>({allowed, kMaxSpreadThreads, length / kElementsWorthAThread}));
}

bool CopySeries::should_spread(Seconds start) {
  // A gap longer than the last copy begins a new series. A program that computes between its copies
  // may need the other cores, or need the copied data in its own core's cache.
  if (start - last_end_ > last_duration_) {
    // An interruption can cut a short piece off a long series, so an earlier gain still counts
    // after a series that finished its trial and lost no time.
    follows_a_gain_ = series_.saved > kClearGain ||
                      (follows_a_gain_ && series_.calls > kTrialCalls && series_.saved >= 0);
    series_ = {};
  }
  if (start < backing_off_until_ || total_serial_time_ < kSerialTimeBeforeThreads) return false;
  // The first copy into a newly allocated matrix takes all of its page faults, so that copy uses
  // several threads, without a trial, if they paid off in the previous series.
  if (series_.calls == 0) return follows_a_gain_;
  return series_.calls > kTrialCalls && series_.serial_time > kTrialSeconds && series_.is_slow;
}

void CopySeries::note(Seconds start, Seconds end, Index length, bool was_spread) {
  last_end_ = end;
  last_duration_ = end - start;
  if (series_.calls++ == 0) return;
  if (!was_spread) {
    series_.serial_time += last_duration_;
    series_.serial_elements += length;
    series_.is_slow = series_.serial_time > kShortestCall * static_cast<double>(series_.calls);
    if (series_.calls > kTrialCalls && series_.is_slow) total_serial_time_ += last_duration_;
    return;
  }
  series_.saved += series_.serial_time * static_cast<double>(length) /
                       static_cast<double>(series_.serial_elements) -
                   last_duration_;
  if (series_.saved > -kLargestLoss) return;
  backing_off_until_ = end - kBackOffPerLoss * series_.saved;
  series_ = {};
  follows_a_gain_ = false;
}

}  // namespace offblas
