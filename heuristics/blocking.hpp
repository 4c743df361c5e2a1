#pragma once

#include <functional>

#include "heuristics/tile_plan.hpp"

namespace offblas {

// The block width of a LAPACK factorisation on the device, in columns. Very large matrices get
// wider blocks, and small ones narrower.
inline constexpr Index kUsualBlockColumns = 512;

// The largest inner dimension of a block's update, in real numbers (a complex column counts as
// two). The error bounds of the result checks assume that no sum within a block is longer.
inline constexpr Index kMaxBlockDepth = 1024;

// The block sizes of a LAPACK routine whose matrices stay in device memory. The routine goes
// through the matrix in blocks of columns. A factorisation halves each block recursively down to
// panels, and then updates the remaining columns in strips (ranges of columns, one multiply each).
struct Blocking {
  KernelParameters kernel{};  // The tile sizes of the multiply kernel.
  ComputeUnits units{};
  // The workspace for the partial sums of one split-K multiply. Zero if device memory is too short
  // for split-K.
  Index partials_bytes = 0;
  Index block = 0, panel = 0, strip = 0;  // Widths, in columns.
  // The size limit for one window: a piece of a download that must be written to the caller's
  // memory either whole or not at all.
  Index window_bytes = 0;

  // How many blocks a factorisation processes while the later columns are still being uploaded.
  // Each such block stays packed in device memory until it has updated all of the late columns.
  Index early_blocks = 1;

  std::optional<Emulation> emulation{};  // Set if fp64 multiplies may run on the int8 units.

  // The compute units to pass to choose_split_k. Without a workspace for the partial sums the count
  // is zero, which turns split-K off.
  ComputeUnits units_for_split_k() const { return partials_bytes > 0 ? units : ComputeUnits{}; }

  // The strip width, in columns, for updating a triangular matrix of this order. A strip computes
  // the whole square on the diagonal and wastes half of it, so it is narrower than a general
  // matrix's.
  Index triangle_strip(Index order) const;

  // How many columns of the matrix go into one upload or download. A triangle is transferred as
  // rectangles, and a wide rectangle would carry much of the unused opposite triangle.
  Index transfer_columns(const MatrixView& matrix) const;
};

// Returns the widest blocking of `matrix` that fits within the device's limits, or nothing if none
// fits. `pools_for` must return the device memory that the routine would need with a given
// blocking.
std::optional<Blocking> choose_blocking(const MatrixView& matrix, const KernelParameters& kernel,
                                        const DeviceLimits& limits,
                                        const std::function<PoolBytes(const Blocking&)>& pools_for);

}  // namespace offblas
