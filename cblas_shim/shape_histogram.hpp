#pragma once

#include <atomic>
#include <vector>

#include "cblas_shim/routines.hpp"
#include "problem/problem.hpp"

namespace offblas {

// Counts calls by routine and by the power of two of each size, without a lock or an allocation.
class ShapeHistogram {
 public:
  // The sizes are those of the bin's first call.
  struct Bin {
    Index m, n, k, calls;
  };

  void count(Routine routine, const Problem& problem);

  // Those with the most work first.
  std::vector<Bin> of(Routine routine) const;

 private:
  struct Slot {
    std::atomic<std::uint32_t> key = 0;
    std::atomic<Index> m = 0, n = 0, k = 0, calls = 0;
  };

  std::array<Slot, 1024> slots_;
};

}  // namespace offblas
