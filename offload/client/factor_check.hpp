#pragma once

#include "offload/client/verdict.hpp"
#include "problem/problem.hpp"

namespace offblas {

// Evenly spaced rows or columns.
struct Lines {
  Index first = 0, step = 1, count = 0;

  Index operator[](Index i) const { return first + i * step; }
};

// Up to `count` of `size` lines, with the last among them. The others move from call to call.
Lines choose_lines(Index size, Index count);

// Some of the factors, from the device. Views that a factorisation has no need of are empty.
struct FactorSample {
  MatrixView diagonal, notes;
  Lines row_lines{}, col_lines{};
  MatrixView rows{}, cols{};
  MatrixView last_row{};  // Of a wide LU: any overflow beyond the diagonal spreads to it.
};

// The first column of a Cholesky factor whose pivot was not positive, or else its order.
Index definite_columns(const MatrixView& diagonal);

bool has_valid_pivots(const MatrixView& notes, Index rows);

// Compares the sample with `original`, which is turned as on the device. An LU or a Cholesky factor
// is judged by the residuals where its rows and columns cross; a QR by the angles and lengths of
// columns, which it must keep, and by its reflectors being unitary. `original` must be finite.
Verdict judge_factors(Operation operation, const MatrixView& original, const FactorSample& sample);

}  // namespace offblas
