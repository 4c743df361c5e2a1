#pragma once

#include "kernels/pack/packed_layout.hpp"

namespace offblas {

// A launch runs in waves of one tile for each compute unit. The tiles of a last wave that would
// leave most units idle are each split along the depth, among several work-groups.
struct SplitK {
  Index tiles = 0;
  Index parts = 1;
};

struct ComputeUnits {
  Index count = 0;  // None means that nothing is split.
  double flops_rate = 0;

  bool operator==(const ComputeUnits&) const = default;
};

SplitK choose_split_k(const PackedLayout& layout, Index tiles, Index depth,
                      const ComputeUnits& units);

inline constexpr Index kLaunchesInFlight = 4;

// Room for the partial sums of that many launches of up to this depth. Zero if none would be split.
Index partials_bytes(const PackedLayout& layout, Index depth, const ComputeUnits& units);

}  // namespace offblas
