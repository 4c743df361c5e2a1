#include "heuristics/value_limits.hpp"

#include <cfloat>
#include <cmath>

namespace offblas {
namespace {

// A type whose exponent range holds the product of any three doubles without overflow or underflow.
using Wide = long double;

// With |alpha| up to this, products that underflow are harmless: alpha magnifies their error by
// only a few bits of the subnormal range.
constexpr Wide kLargestHarmlessAlpha = 16;

}  // namespace

double safe_minimum(Precision precision) {
  return is_double(precision) ? DBL_MIN / DBL_EPSILON : FLT_MIN / FLT_EPSILON;
}

std::optional<double> unit_scale(const Magnitudes& elements, Precision precision) {
  const double least = safe_minimum(precision);
  if (!elements.is_finite() || elements.largest < least || elements.largest > 1 / least)
    return std::nullopt;
  return std::ldexp(1, -std::ilogb(elements.largest));
}

bool suits_device(const Problem& problem, const OperandMagnitudes& inputs,
                  bool flushes_subnormals) {
  const Precision precision = problem.precision();
  const Wide largest = is_double(precision) ? DBL_MAX : FLT_MAX;
  const Wide smallest = is_double(precision) ? DBL_MIN : FLT_MIN;
  const Wide alpha = Wide{std::abs(problem.alpha.real())} + std::abs(problem.alpha.imag());
  const Wide at_most_one = std::min<Wide>(alpha, 1), at_least_one = std::max<Wide>(alpha, 1);
  Magnitudes a = inputs.a;
  const Magnitudes& b = inputs.b;
  if (problem.a.shape.structure == Structure::unit_triangular) a.merge({1, 1});
  if (flushes_subnormals && std::min<Wide>({a.smallest, b.smallest, alpha}) < smallest)
    return false;

  if (problem.operation == Operation::triangular_solve) {
    // On a device that flushes subnormal numbers to zero, a quotient of the solve that is small
    // enough to be flushed must be negligible beside every input.
    const Wide least_quotient =
        at_most_one * std::min(a.smallest, b.smallest) / std::max<Wide>({1, a.largest, b.largest});
    return !flushes_subnormals || least_quotient >= safe_minimum(precision);
  }
  const Wide terms = problem.k() * problem.terms() * parts(precision);
  if (at_least_one * a.largest * b.largest * terms > largest / 2) return false;
  const Wide least_term = Wide{a.smallest} * b.smallest;
  return flushes_subnormals ? at_most_one * least_term >= safe_minimum(precision)
                            : alpha <= kLargestHarmlessAlpha || least_term >= smallest;
}

bool suits_elimination(const MatrixView& matrix, const Magnitudes& inputs,
                       bool flushes_subnormals) {
  const MatrixView general = matrix.as_general();
  const Wide largest_norm = Wide{inputs.largest} * 8 * matrix.rows;
  return inputs.is_finite() && largest_norm < (is_double(matrix.precision) ? DBL_MAX : FLT_MAX) &&
         suits_device(in_place(Operation::triangular_solve, 1, general, general), {inputs, inputs},
                      flushes_subnormals);
}

}  // namespace offblas
