#pragma once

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

// Below this, an underflow costs more than a rounding.
double safe_minimum(Precision precision);

}  // namespace offblas
