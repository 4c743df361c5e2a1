#pragma once

#include <future>
#include <vector>

#include "problem/matrix_view.hpp"
#include "system/machine.hpp"

namespace offblas {

// Gives each core an equal part of 0..count, of at least `least`.
template <class Work>
void in_parallel(Index count, Index least, Work work) {
  static const Index cores = usable_cores();
  const Index step = std::max(least, ceil_div(count, cores));
  std::vector<std::future<void>> others;
  for (Index begin = step; begin < count; begin += step) {
    others.push_back(
        std::async(std::launch::async, work, Range{begin, std::min(count, begin + step)}));
  }
  work(Range{0, std::min(count, step)});
  for (std::future<void>& other : others) other.get();
}

}  // namespace offblas
