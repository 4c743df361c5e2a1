#include "heuristics/split_k.hpp"

#include "heuristics/tile_plan.hpp"

namespace offblas {
namespace {

constexpr Index kMaxParts = 32;  // The most work-groups among which one tile is split along k.

// The shortest range of k, in real numbers, that one part of a split tile gets. With less, storing
// the partial sums would outweigh computing them.
constexpr Index kMinPartDepth = 128;
constexpr Seconds kReduceSeconds = 20e-6;  // The time of the kernel that adds up the partial sums.

}  // namespace

SplitK choose_split_k(const PackedLayout& layout, Index tiles, Index depth,
                      const ComputeUnits& units) {
  const Index last_wave = units.count > 0 ? tiles % units.count : 0;
  if (last_wave == 0) return {};
  const KernelParameters& kernel = layout.kernel;
  const Index steps = layout.steps(depth);
  const Index parts = std::min(
      {units.count / last_wave, steps / ceil_div(kMinPartDepth, kernel.tile_k), kMaxParts});
  if (parts < 2) return {};
  const Index saved_terms = (steps - steps / parts) * kernel.tile_k * kernel.tile_m * kernel.tile_n;
  if (2 * static_cast<double>(saved_terms) < kReduceSeconds * units.flops_rate) return {};
  return {last_wave, parts};
}

Index partials_bytes(const PackedLayout& layout, Index depth, const ComputeUnits& units) {
  if (choose_split_k(layout, 1, depth, units).tiles == 0) return 0;
  return kLaunchesInFlight *
         round_up(units.count * tile_bytes(layout.kernel, layout.precision), kAlignment);
}

}  // namespace offblas
