#pragma once

#include "kernels/parameters.hpp"
#include "problem/shape.hpp"

namespace offblas {

// The workspace of gebrd.cl for a panel of `width` columns and as many rows. It is a dense matrix,
// whose rows are those of the tall matrix that is left to reduce.
struct LabrdLayout {
  Precision precision;
  Index height, breadth, width;

  // The vectors of one side fill a tile.
  static Index widest(Precision precision) { return symv_tile(precision) / 2; }

  // A column and a row in turn. The last column has no row.
  Index steps() const { return std::min(2 * width, 2 * breadth - 1); }

  Index blocks_down() const { return ceil_div(height, symv_tile(precision)); }
  Index blocks_across() const { return ceil_div(breadth, symv_tile(precision)); }
  Index rows() const { return blocks_down() * symv_tile(precision); }
  Index cols() const { return 4 * width + 5 + blocks_across(); }

  // The rest of the matrix is to lose left * transpose(right).
  Range left() const { return {0, 2 * width}; }
  Range right() const { return {2 * width, 4 * width}; }

  // The kernels expect the panel's first column here.
  Range first_column() const { return {4 * width, 4 * width + 1}; }

  // They leave 1 / conj(tau) of each step here.
  Range inverse_taus() const { return {4 * width + 2, 4 * width + 3}; }
};

}  // namespace offblas
