#pragma once

#include "routines/qr/scratch_qr.hpp"

namespace offblas {

// R's QR factorisation has "limited pivoting". It takes the columns in their order, but moves each
// aliased column to the end. A column is aliased if the part of it that the earlier columns cannot
// explain is shorter than `tolerance` times its original length.
struct LimitedPivoting {
  // For each column of the factorisation, the original column that stands there.
  std::vector<Index> sources;
  // The number of columns that are not aliased, but at most the number of rows.
  Index rank = 0;
};

// Finds the columns that R's dqrdc2 would move, from the unpivoted factorisation in `qr`. Returns
// nothing if rounding could decide a column's fate, or if a value is not finite or too extreme.
// If a column moves, `qr` is spoilt, and the matrix must be factorised again in the new order.
std::optional<LimitedPivoting> find_aliased_columns(const ScratchQr& qr, double tolerance,
                                                    const Lapack& lapack);

}  // namespace offblas
