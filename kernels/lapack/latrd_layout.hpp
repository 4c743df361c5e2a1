#pragma once

#include "kernels/parameters.hpp"
#include "problem/shape.hpp"

namespace offblas {

// The workspace of sytrd.cl for a panel of `width` columns. It is a dense matrix, whose rows are
// those of the square that is left to reduce.
struct LatrdLayout {
  Precision precision;
  Index order, width;

  // V and W together fill one tile.
  static Index widest(Precision precision) { return symv_tile(precision) / 2; }

  Index blocks() const { return ceil_div(order, symv_tile(precision)); }
  Index rows() const { return blocks() * symv_tile(precision); }
  Index cols() const { return 3 * width + 5 + blocks() + ceil_div(blocks(), symv_tile(precision)); }

  // It begins with V, W and V again, so that the update by V W' + W V' is one product.
  Range v_and_w() const { return {0, 2 * width}; }
  Range w_and_v() const { return {width, 3 * width}; }

  // The kernels expect the panel's first column here.
  Range first_column() const { return {3 * width, 3 * width + 1}; }

  // They leave 1 / conj(tau) of each column here.
  Range inverse_taus() const { return {3 * width + 2, 3 * width + 3}; }
};

}  // namespace offblas
