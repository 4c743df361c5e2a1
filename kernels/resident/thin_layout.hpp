#pragma once

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "problem/precision.hpp"

namespace offblas {

// These constants of the kernels for resident matrices must agree with tile.cl: the most work-items
// in a work-group, the rows that each work-item sums, and the most vectors in one launch.
inline constexpr Index kThinGroupItems = 256, kThinItemRows = 4, kMostThinVectors = 8;

// The rows that one launch of the thin triangular solve finishes, with a work-group of full size.
inline constexpr Index kThinSolveRows = kThinGroupItems / 2;

// How the product of a rows x depth matrix and a few vectors is divided among work-groups.
struct ThinLayout {
  Index rows, depth, vectors;
  bool lies_by_columns;

  // How many of a work-group's `items` take different rows. The others take different columns. Up
  // to a warp's 32 lanes run along the memory, and fewer if the matrix is narrower than that.
  Index lanes_across_rows(Index items) const {
    constexpr Index kWarpLanes = 32;
    const auto lanes_for = [&](Index length) {
      return std::min({items, kWarpLanes,
                       static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(length)))});
    };
    return lies_by_columns ? lanes_for(ceil_div(rows, kThinItemRows)) : items / lanes_for(depth);
  }

  // The columns that one work-group takes. Each work-item then adds up a short run of terms, which
  // keeps the rounding errors below those of a CPU's gemv. Several vectors get a longer run, since
  // they make the sum over the work-group dearer.
  Index part_depth() const {
    const Index terms = vectors == 1 ? 32 : 64;
    return terms * kThinGroupItems / lanes_across_rows(kThinGroupItems);
  }

  Index parts() const { return ceil_div(depth, part_depth()); }
};

// The number of partial sums for which a product with this matrix needs room. A symmetric or
// Hermitian matrix is read twice: as its stored triangle, and as that triangle's mirror image.
inline Index thin_partial_sums(const ThinLayout& layout, bool is_mirrored) {
  ThinLayout image = layout;
  image.lies_by_columns = !layout.lies_by_columns;
  return layout.rows * layout.vectors * (layout.parts() + (is_mirrored ? image.parts() : 0));
}

// The layout for a host's or a device's view of a matrix.
ThinLayout thin_layout_of(const auto& matrix, Index vectors) {
  return {matrix.rows, matrix.cols, vectors,
          std::abs(matrix.row_stride) <= std::abs(matrix.col_stride)};
}

}  // namespace offblas
