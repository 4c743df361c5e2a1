#pragma once

#include <optional>

#include "problem/magnitudes.hpp"
#include "problem/problem.hpp"

namespace offblas {

// Near the ends of the range, a result depends on the order of operations, such as whether alpha is
// applied first, and on how subnormal numbers are treated. There the host's must count.

struct OperandMagnitudes {
  Magnitudes a, b;

  bool is_finite() const { return a.is_finite() && b.is_finite(); }
};

// Whether these inputs keep the device clear of that, as far as inputs can tell: a solve may
// still grow.
bool suits_device(const Problem& problem, const OperandMagnitudes& inputs, bool flushes_subnormals);

// The same for a matrix that is factorised, inverted or solved with, and its right-hand sides.
bool suits_elimination(const MatrixView& matrix, const Magnitudes& inputs, bool flushes_subnormals);

// The power of two that brings the largest element of a matrix near 1, for an eigenvalue or a
// singular value problem. None if the matrix is zero, not finite, or at an end of the range.
std::optional<double> unit_scale(const Magnitudes& elements, Precision precision);

// Below this, an underflow costs more than a rounding.
double safe_minimum(Precision precision);

}  // namespace offblas
