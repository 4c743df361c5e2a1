#pragma once

#include "problem/matrix_view.hpp"

namespace offblas {

// Rules for "spreading" a strided ?copy, which means dividing it among several host threads. NumPy
// transposes a matrix by one strided ?copy for each column. A single such call is too short to
// repay waking a thread, but a series of them keeps the threads awake.

// A ?copy of fewer elements than this always runs on one thread.
inline constexpr Index kShortestSpreadCopy = 1024;

// A ?copy is divided among threads only if the source or the destination has at least this stride,
// at which every element lies in a cache line of its own.
inline constexpr Index kLeastSpreadStrideBytes = 64;

// Whether a ?copy between two vectors (one-column views) may be divided among threads: it is long
// and widely strided, and no elements overlap, so the order of the writes does not matter.
bool may_spread(const MatrixView& from, const MatrixView& to);

// How many threads should share a ?copy of `length` elements, up to `allowed`.
// `is_allocating_pages` says that other threads are allocating the destination's pages meanwhile.
int threads_for_copy(Index length, int allowed, bool is_allocating_pages);

// Decides whether each strided ?copy runs on several threads, from the timings of the calls before
// it. A series is a run of such calls with hardly any time between them. Each series begins with a
// trial on one thread, which gives the speed that several threads must beat.
class CopySeries {
 public:
  // Whether the copy that begins at clock time `start` should be divided among threads.
  bool should_spread(Seconds start);
  // Records a finished copy of `length` elements. `was_spread` says that several threads shared it.
  void note(Seconds start, Seconds end, Index length, bool was_spread);

 private:
  // Totals of the current run of back-to-back copies. Its first call is counted but not timed.
  struct Series {
    Index calls = 0;
    Seconds serial_time = 0;    // Spent in the calls that ran on one thread.
    Index serial_elements = 0;  // Copied by the calls that ran on one thread.
    bool is_slow = false;  // The average call is long enough to repay signalling other threads.
    Seconds saved = 0;  // By the multithreaded calls, against the one-thread rate. May be negative.
  } series_;
  bool follows_a_gain_ = false;  // Several threads paid off in the previous series.
  // The time that slow copies have taken on one thread after their series' trial, over all series.
  Seconds total_serial_time_ = 0;
  // The end and the length of the last copy, and the clock time until which no copy uses several
  // threads because that has just lost time.
  Seconds last_end_ = 0, last_duration_ = 0, backing_off_until_ = 0;
};

}  // namespace offblas
