#pragma once

#include "kernels/pack/packed_layout.hpp"

namespace offblas {

// How a multiply is split along k to fill the GPU. A launch runs in waves of one result tile for
// each compute unit. If the last wave would leave most units idle, each of its tiles is divided
// along k among several work-groups, whose partial sums are added afterwards.
struct SplitK {
  Index tiles = 0;  // How many of the last tiles are split. Zero means no split.
  Index parts = 1;  // How many work-groups share each split tile.
};

// The number and the speed of a device's compute units.
struct ComputeUnits {
  Index count = 0;        // Zero turns split-K off.
  double flops_rate = 0;  // Flops per second of one unit.

  // Flops per second of all units together.
  double total_rate() const { return static_cast<double>(count) * flops_rate; }

  bool operator==(const ComputeUnits&) const = default;
};

// Chooses the split along k for a multiply of `tiles` result tiles and inner dimension `depth`.
// Nothing is split unless that saves more time than adding up the partial sums takes.
SplitK choose_split_k(const PackedLayout& layout, Index tiles, Index depth,
                      const ComputeUnits& units);

// How many multiply kernels may be under way at once, each with a workspace of its own.
inline constexpr Index kLaunchesInFlight = 4;

// The device memory for the split-K partial sums of kLaunchesInFlight multiplies whose inner
// dimension is up to `depth`. Zero if no such multiply would be split.
Index partials_bytes(const PackedLayout& layout, Index depth, const ComputeUnits& units);

}  // namespace offblas
