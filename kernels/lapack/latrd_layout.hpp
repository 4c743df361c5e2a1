#pragma once

#include "kernels/parameters.hpp"
#include "problem/shape.hpp"

namespace offblas {

// The layout of the workspace in which sytrd.cl reduces one panel of `width` columns to tridiagonal
// form. The workspace is a dense column-major matrix of rows() x cols() elements, and the Ranges
// below are columns of it.
struct LatrdLayout {
  Precision precision;
  // `order` is the size of the square matrix that remains to be reduced, with the panel.
  Index order, width;

  // The largest `width`. The kernels read the panel's reflectors V and its vectors W, which have
  // `width` columns each, as the columns of a single tile.
  static Index widest(Precision precision) { return symv_tile(precision) / 2; }

  // The number of tiles of the matrix-vector kernel along one side of the matrix.
  Index blocks() const { return ceil_div(order, symv_tile(precision)); }
  Index rows() const { return blocks() * symv_tile(precision); }
  Index cols() const { return 3 * width + 5 + blocks() + ceil_div(blocks(), symv_tile(precision)); }

  // The workspace begins with latrd's matrices V, W and V again. The update V W' + W V' of the rest
  // of the matrix is then a single product: [V W] times the conjugate transpose of [W V].
  Range v_and_w() const { return {0, 2 * width}; }
  Range w_and_v() const { return {width, 3 * width}; }

  // The workspace column into which the caller must copy the panel's first column before the
  // kernels run.
  Range first_column() const { return {3 * width, 3 * width + 1}; }

  // The workspace column in which the kernels leave 1 / conj(tau) for the reflector of each panel
  // column.
  Range inverse_taus() const { return {3 * width + 2, 3 * width + 3}; }
};

}  // namespace offblas
