#pragma once

#include "problem/shape.hpp"

namespace offblas {

// The layout of the workspace of a panel with symmetric pivoting; see symmetric_panel.cl. The
// workspace is a dense column-major matrix with as many rows as the panel's matrix, and the Ranges
// below are columns of it.
struct SymmetricPanelLayout {
  // The number of columns that the panel eliminates. A 2 x 2 pivot in the last makes it one more.
  Index width;

  // The largest `width`. With the extra column, the update's inner dimension is a multiple of 64.
  static constexpr Index kWidest = 63;

  // The largest order of a matrix. The kernels pack a row's position and seven more bits into an
  // int.
  static constexpr Index kLargestOrder = Index{1} << 23;

  Range multipliers() const { return {0, width + 1}; }
  Range unscaled_columns() const { return multipliers().shifted(width + 1); }

  // The rest holds the rows' positions, the candidate columns, and the messages between launches.
  Index cols() const { return unscaled_columns().end + 15; }
};

}  // namespace offblas
