#pragma once

#include "kernels/parameters.hpp"
#include "problem/shape.hpp"

namespace offblas {

// The layout of the workspace in which gebrd.cl reduces one panel, of `width` columns and as many
// rows, to bidiagonal form. The workspace is a dense column-major matrix of rows() x cols()
// elements, and the Ranges below are columns of it.
struct LabrdLayout {
  Precision precision;
  // `height` x `breadth` is the size of the tall matrix that remains to be reduced, with the panel.
  Index height, breadth, width;

  // The largest `width`. A panel makes 2 * width vectors for each factor of its update, and the
  // kernels read those as the columns of a single tile.
  static Index widest(Precision precision) { return symv_tile(precision) / 2; }

  // The number of reflectors in the panel. Steps alternate between a column and a row, and no row
  // follows the matrix's last column.
  Index steps() const { return std::min(2 * width, 2 * breadth - 1); }

  // The number of tiles of the matrix-vector kernel that cover the matrix's height, and its
  // breadth.
  Index blocks_down() const { return ceil_div(height, symv_tile(precision)); }
  Index blocks_across() const { return ceil_div(breadth, symv_tile(precision)); }
  Index rows() const { return blocks_down() * symv_tile(precision); }
  Index cols() const { return 4 * width + 5 + blocks_across(); }

  // The two factors of the panel's update: after the kernels have run, the caller subtracts left *
  // transpose(right) from the rest of the matrix.
  Range left() const { return {0, 2 * width}; }
  Range right() const { return {2 * width, 4 * width}; }

  // The workspace column into which the caller must copy the panel's first column before the
  // kernels run.
  Range first_column() const { return {4 * width, 4 * width + 1}; }

  // The workspace column in which the kernels leave 1 / conj(tau) for the reflector of each step.
  Range inverse_taus() const { return {4 * width + 2, 4 * width + 3}; }
};

// The workspace in which gehrd.cl reduces `width` columns of a square matrix to Hessenberg form. It
// begins with the workspace of a bidiagonal panel that has as many steps.
struct Lahr2Layout {
  Precision precision;
  Index order, width;

  LabrdLayout shared() const { return {precision, order, order, ceil_div(width, 2)}; }
  Index rows() const { return shared().rows(); }
  Index cols() const { return shared().cols() + 2 * shared().width + 2; }

  // The caller applies the panel from the right by subtracting left * transpose(right).
  Range left() const { return {0, width}; }
  Range right() const { return left().shifted(shared().right().begin); }

  // The caller must put the conjugate of the panel's first column here before the kernels run.
  Range first_column() const { return shared().first_column().shifted(1); }

  // The kernels leave 1 / tau for each reflector in this column.
  Range inverse_taus() const { return shared().inverse_taus(); }
};

}  // namespace offblas
