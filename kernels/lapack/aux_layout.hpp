#pragma once

#include <cstring>

#include "kernels/parameters.hpp"
#include "problem/factorisation.hpp"

namespace offblas {

// For each column of its matrix, an LU or QR factorisation on the device stores one column of
// auxiliary values in a separate matrix, `aux`. LU stores the pivot row there; see getrf.cl. QR
// stores kLeafColumns dot products between reflectors, then tau, then 1 / conj(tau); see geqrf.cl.

// The number of rows of the auxiliary matrix, which holds a factorisation's pivots or tau values.
inline Index aux_per_column(Factorisation kind) {
  return kind == Factorisation::qr ? kLeafColumns + 2 : 1;
}

// The rows of a QR's auxiliary matrix that hold each reflector's tau, and its 1 / conj(tau).
inline constexpr Index kTauRow = kLeafColumns, kInverseTauRow = kLeafColumns + 1;

// Returns the zero-based pivot row of column `col` of an LU factorisation. The kernels store it as
// a 32-bit integer at the start of that column's element of `aux`.
inline Index pivot_in(const MatrixView& aux, Index col) {
  std::int32_t row = 0;
  std::memcpy(&row, aux.at(0, col), sizeof row);
  return row;
}

// Returns the tau values in a QR's auxiliary matrix, as a column vector.
inline MatrixView tau_in(const MatrixView& aux) {
  return aux.block({{kTauRow, kTauRow + 1}, {0, aux.cols}}).transposed();
}

}  // namespace offblas
