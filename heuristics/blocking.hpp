#pragma once

#include <functional>

#include "heuristics/tile_plan.hpp"

namespace offblas {

inline constexpr Index kUsualBlockColumns = 512;

// In reals. The error bounds of the checks count on no longer sums within a block.
inline constexpr Index kMaxBlockDepth = 1024;

// How a routine goes through matrices that stay on the device: by blocks of columns, which a
// factorisation halves down to panels. Each block updates the other columns in strips.
struct Blocking {
  KernelParameters kernel{};
  ComputeUnits units{};
  Index partials_bytes = 0;  // Room for a multiply's split-K sums. Zero if memory is too short.
  Index block = 0, panel = 0, strip = 0;
  Index window_bytes = 0;  // Of a download that must be written whole or not at all.

  // A factorisation begins with so many blocks while the later columns still arrive. Each stays
  // packed until it has updated them all.
  Index early_blocks = 1;

  std::optional<Emulation> emulation{};

  ComputeUnits units_for_split_k() const { return partials_bytes > 0 ? units : ComputeUnits{}; }

  // A strip of a triangle computes the whole square on its diagonal, so it is narrower.
  Index triangle_strip(Index order) const;

  // The columns that cross the link together. A part of a triangle is a rectangle, and a wide one
  // would carry much of the other triangle.
  Index transfer_columns(const MatrixView& matrix) const;
};

// The widest for a matrix whose pools, as `pools_for` gives them, are within the limits.
std::optional<Blocking> choose_blocking(const MatrixView& matrix, const KernelParameters& kernel,
                                        const DeviceLimits& limits,
                                        const std::function<PoolBytes(const Blocking&)>& pools_for);

}  // namespace offblas
