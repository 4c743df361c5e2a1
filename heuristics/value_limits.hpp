#pragma once

#include <optional>

#include "problem/magnitudes.hpp"
#include "problem/problem.hpp"

namespace offblas {

// Tests for data near overflow or underflow. There a result depends on the order of operations,
// such as whether alpha is applied first, and on whether subnormal numbers are flushed to zero.
// Such calls are left to the host BLAS, so that the program gets the result that it would without
// offblas.

// The smallest and largest absolute values in the inputs A and B of a BLAS problem.
struct OperandMagnitudes {
  Magnitudes a, b;

  bool is_finite() const { return a.is_finite() && b.is_finite(); }
};

// Whether inputs of these magnitudes keep a BLAS problem clear of overflow and harmful underflow on
// the device, as far as the inputs can tell: the solution of a trsm may still grow.
// `flushes_subnormals` says that the device treats subnormal numbers as zero.
bool suits_device(const Problem& problem, const OperandMagnitudes& inputs, bool flushes_subnormals);

// Whether a matrix that is to be factorised, inverted or solved with stays clear of overflow and
// harmful underflow on the device. `inputs` covers the matrix and any right-hand sides.
bool suits_elimination(const MatrixView& matrix, const Magnitudes& inputs, bool flushes_subnormals);

// The power of two that scales the largest element of a matrix to between 1 and 2, for an
// eigenvalue or singular value problem. Nothing if the matrix is zero, not finite, or near overflow
// or underflow.
std::optional<double> unit_scale(const Magnitudes& elements, Precision precision);

// The smallest normal number divided by the machine epsilon. For values below this, an underflow
// can cause a larger relative error than ordinary rounding.
double safe_minimum(Precision precision);

}  // namespace offblas
