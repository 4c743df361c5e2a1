#include "heuristics/copy_series.hpp"

namespace offblas {
namespace {

constexpr Index kElementsWorthAThread = 256;
constexpr int kMaxSpreadThreads = 16;

// Starting the threads takes about a tenth of this.
constexpr Seconds kAloneBeforeStarting = 20e-3;

// As many columns as share a cache line, and long enough that a wake-up is small beside it.
constexpr Index kTrialCalls = 16;
constexpr Seconds kTrialSeconds = 300e-6;

// Telling the threads takes about a microsecond.
constexpr Seconds kShortestCall = 2e-6;

constexpr Seconds kLargestLoss = 300e-6, kClearGain = 5e-3;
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

int threads_for_copy(Index length, int allowed) {
  return static_cast<int>(
      std::min<Index>({allowed, kMaxSpreadThreads, length / kElementsWorthAThread}));
}

bool CopySeries::should_spread(Seconds start) {
  // A program that works between its copies may need its cores, or the data in its own cache.
  if (start - last_end_ > last_duration_) {
    // An interruption can cut a short stretch off a series.
    follows_a_gain_ = series_.saved > kClearGain ||
                      (follows_a_gain_ && series_.calls > kTrialCalls && series_.saved >= 0);
    series_ = {};
  }
  if (start < backing_off_until_ || all_alone_ < kAloneBeforeStarting) return false;
  // The first column of a fresh result takes all its page faults.
  if (series_.calls == 0) return follows_a_gain_;
  return series_.calls > kTrialCalls && series_.alone > kTrialSeconds && series_.is_slow;
}

void CopySeries::note(Seconds start, Seconds end, Index length, bool was_spread) {
  last_end_ = end;
  last_duration_ = end - start;
  if (series_.calls++ == 0) return;
  if (!was_spread) {
    series_.alone += last_duration_;
    series_.elements_alone += length;
    series_.is_slow = series_.alone > kShortestCall * static_cast<double>(series_.calls);
    if (series_.calls > kTrialCalls && series_.is_slow) all_alone_ += last_duration_;
    return;
  }
  series_.saved +=
      series_.alone * static_cast<double>(length) / static_cast<double>(series_.elements_alone) -
      last_duration_;
  if (series_.saved > -kLargestLoss) return;
  backing_off_until_ = end - kBackOffPerLoss * series_.saved;
  series_ = {};
  follows_a_gain_ = false;
}

}  // namespace offblas
