#pragma once

#include <span>

#include "problem/arguments.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// R does its least squares with LINPACK, the forerunner of LAPACK, whose loops call only level 1
// BLAS. The routines in this folder give the same outputs as R's, to rounding, from LAPACK's
// blocked ones.

// A leading dimension of LINPACK. It has a type of its own so that it is not taken for a size,
// which it may precede.
struct LeadingDimension : Number {};

// Below this many columns, the host's LAPACK is no faster at a QR than LINPACK is.
inline constexpr Index kFewestBlockedColumns = 160;

// One column of a column-major matrix of doubles.
inline std::span<double> column_of(const MatrixView& matrix, Index col) {
  return {reinterpret_cast<double*>(matrix.at(0, col)), static_cast<std::size_t>(matrix.rows)};
}

// The LAPACK routines with which the host serves any of LINPACK's.
inline constexpr const char* kLapackForLinpack = "geqrf ormqr potrf larfg fortran_larf";

}  // namespace offblas
