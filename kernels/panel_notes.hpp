#pragma once

#include <cstring>

#include "kernels/parameters.hpp"
#include "problem/problem.hpp"

namespace offblas {

// The kernels of the factorisations keep a column of notes on each column: see lu.cl and qr.cl.

inline Index notes_per_column(Operation operation) {
  return operation == Operation::qr ? kLeafColumns + 2 : 1;
}

inline constexpr Index kTauNote = kLeafColumns, kInverseTauNote = kLeafColumns + 1;

inline Index pivot_in(const MatrixView& notes, Index col) {
  std::int32_t row = 0;
  std::memcpy(&row, notes.at(0, col), sizeof row);
  return row;
}

inline MatrixView tau_in(const MatrixView& notes) {
  return notes.block({{kTauNote, kTauNote + 1}, {0, notes.cols}}).transposed();
}

}  // namespace offblas
