#pragma once

#include "heuristics/tile_plan.hpp"

namespace offblas {

// A factorisation keeps its whole matrix on the device. It goes by blocks of `block_n` columns,
// which are halved down to panels of `panel_n`. Each block updates the columns behind it in strips
// of `strip_length`, and the matrix crosses the link in parts of `panel_m` lines.
std::optional<TilePlan> plan_factorisation(const Problem& problem, const KernelParameters& kernel,
                                           const DeviceLimits& limits);

// Deep enough that the multiply's time does not go into reading and writing its result.
inline constexpr Index kMostBlockColumns = 512;

// In reals. Longer sums would set the residual of a QR.
inline constexpr Index kLongestProjection = 512;

// The most rows and columns that are sampled for the check.
Index sampled_lines(const Problem& problem);

// What a factorisation holds in the pools, in bytes.
struct FactorisationMemory {
  // One of each serves the panels. The others are taken in turn, so that their users overlap.
  static constexpr Index kBlockSlots = 3;
  static constexpr Index kStripSlots = kLaunchesInFlight;

  FactorisationMemory(const Problem& problem, const TilePlan& plan);

  Index ld;  // In elements.
  Index matrix, notes, staged;
  Index triangle, below, adjoint = 0, gram = 0;  // For each block slot.
  Index known, columns = 0, products = 0;        // For each strip slot.
};

}  // namespace offblas
