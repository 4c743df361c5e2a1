#pragma once

#include <atomic>
#include <vector>

#include "problem/work.hpp"

namespace offblas {

// Counts calls by routine and by the power of two of each size, without a lock or an allocation.
class ShapeHistogram {
 public:
  // The sizes are those of the bin's first call.
  struct Bin {
    Index m, n, k, calls;
  };

  void count(std::size_t routine, const Work& work);

  // Those with the most work first.
  std::vector<Bin> of(std::size_t routine) const;

 private:
  struct Slot {
    std::atomic<std::uint64_t> key = 0;
    std::atomic<Index> m = 0, n = 0, k = 0, calls = 0;
  };

  std::array<Slot, 1024> slots_;
};

}  // namespace offblas
