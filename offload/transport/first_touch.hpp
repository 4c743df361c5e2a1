#pragma once

#include <atomic>

#include "problem/matrix_view.hpp"

namespace offblas {

// Has the pages of a fresh result allocated ahead of its arrival, by any number of copy threads.
// Left to the copying, copy threads that meet on one huge page would each clear a page, and all but
// one in vain.
class FirstTouch {
 public:
  // Does nothing unless the result is large, dense and not in memory yet.
  void begin(const MatrixView& result);

  bool has_work() const { return next_ < end_; }
  void touch_some();

  // Returns once no copy thread is at it.
  void stop();

 private:
  std::byte* base_ = nullptr;  // A multiple of the huge page size, from which the others count.
  Index begin_ = 0;
  std::atomic<Index> next_ = 0, end_ = 0;
  std::atomic<int> touching_ = 0;
};

}  // namespace offblas
