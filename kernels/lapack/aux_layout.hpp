#pragma once

#include <cstring>

#include "kernels/parameters.hpp"
#include "problem/factorisation.hpp"

namespace offblas {

// Beside each column of a matrix, a factorisation keeps a column of auxiliary values: its pivot, or
// its tau. See getrf.cl and geqrf.cl.

inline Index aux_per_column(Factorisation kind) {
  return kind == Factorisation::qr ? kLeafColumns + 2 : 1;
}

inline constexpr Index kTauRow = kLeafColumns, kInverseTauRow = kLeafColumns + 1;

inline Index pivot_in(const MatrixView& aux, Index col) {
  std::int32_t row = 0;
  std::memcpy(&row, aux.at(0, col), sizeof row);
  return row;
}

inline MatrixView tau_in(const MatrixView& aux) {
  return aux.block({{kTauRow, kTauRow + 1}, {0, aux.cols}}).transposed();
}

}  // namespace offblas
