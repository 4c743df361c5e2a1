#pragma once

#include "problem/matrix_view.hpp"

namespace offblas {

// NumPy transposes a matrix by one strided ?copy for each column. One such call is too short to
// repay waking a thread, but a series of them keeps the threads awake.

inline constexpr Index kShortestSpreadCopy = 1024;
inline constexpr Index kLeastSpreadStrideBytes = 64;  // Each element has a cache line of its own.

// Whether threads could share a copy between these columns, and its order does not matter.
bool may_spread(const MatrixView& from, const MatrixView& to);

// How many of the threads that are allowed should share it.
int threads_for_copy(Index length, int allowed);

// Decides for each such copy, from the times of those before it. A series begins on one thread,
// which shows what spreading must beat.
class CopySeries {
 public:
  bool should_spread(Seconds start);
  void note(Seconds start, Seconds end, Index length, bool was_spread);

 private:
  struct Series {
    Index calls = 0;
    Seconds alone = 0;  // What one thread has taken, after the first call.
    Index elements_alone = 0;
    bool is_slow = false;
    Seconds saved = 0;  // By spreading.
  } series_;
  bool follows_a_gain_ = false;
  Seconds all_alone_ = 0, last_end_ = 0, last_duration_ = 0, backing_off_until_ = 0;
};

}  // namespace offblas
