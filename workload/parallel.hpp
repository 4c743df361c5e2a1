#pragma once

#include <future>
#include <vector>

#include "problem/matrix_view.hpp"
#include "system/machine.hpp"

namespace offblas {

// Splits the indices below `count` into one Range for each core, and runs `work` on all of them at
// once. No range but the last is shorter than `min_part`, so small jobs stay on the calling thread.
template <class Work>
void in_parallel(Index count, Index min_part, Work work) {
  static const Index cores = usable_cores();
  const Index step = std::max(min_part, ceil_div(count, cores));
  std::vector<std::future<void>> others;
  for (Index begin = step; begin < count; begin += step) {
    others.push_back(
        std::async(std::launch::async, work, Range{begin, std::min(count, begin + step)}));
  }
  work(Range{0, std::min(count, step)});
  for (std::future<void>& other : others) other.get();
}

}  // namespace offblas
