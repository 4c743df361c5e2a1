#include "host/reference/factor_residual.hpp"

#include <random>

#include "problem/elements.hpp"

namespace offblas {
namespace {

using Exact = std::complex<long double>;
using Vector = std::vector<Exact>;

template <class Element>
using Wide = std::conditional_t<std::is_floating_point_v<Element>, long double, Exact>;

template <class Element>
Wide<Element> widened(const Exact& value) {
  if constexpr (std::is_floating_point_v<Element>) {
    return value.real();
  } else {
    return value;
  }
}

// y += matrix * x, or the same with the adjoint, for the stored elements of a matrix by columns.
void add_product(const MatrixView& matrix, bool is_adjoint, const Vector& x, Vector& y) {
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    for (Index col = 0; col < matrix.cols; ++col) {
      const Range rows = matrix.shape.stored_rows({0, matrix.rows}, col);
      const auto* column = reinterpret_cast<const Element*>(matrix.at(0, col));
      Wide<Element> value = is_adjoint ? 0 : widened<Element>(x[col]);
      for (Index row = rows.begin; is_adjoint && row < rows.end; ++row)
        value += scaled(Wide<Element>(conjugate_if(true, column[row])), widened<Element>(x[row]));
      for (Index row = rows.begin; !is_adjoint && row < rows.end; ++row)
        y[row] += scaled(Wide<Element>(column[row]), value);
      if (is_adjoint) y[col] += value;
    }
  });
}

Vector times(const MatrixView& matrix, bool is_adjoint, const Vector& x) {
  Vector y(is_adjoint ? matrix.cols : matrix.rows);
  add_product(matrix, is_adjoint, x, y);
  return y;
}

Exact element_of(const MatrixView& matrix, Index row, Index col) {
  return with_element_type(matrix.precision, [&]<class Element>(Element) {
    return Exact(Scalar(load<Element>(matrix, row, col)));
  });
}

// Empty if a pivot is invalid.
Vector times_factors(const Factors& factors, const Vector& x) {
  const MatrixView& a = factors.matrix;
  if (factors.kind == Factorisation::cholesky)
    return times(a, !a.shape.lower, times(a, a.shape.lower, x));
  const Index length = std::min(a.rows, a.cols);
  const MatrixView below =
      a.block({{0, a.rows}, {0, length}}).as_triangle(Structure::unit_triangular, true);
  Vector y = times(a.as_triangle(Structure::triangular, false), false, x);
  if (factors.kind == Factorisation::lu) add_product(below, false, Vector(y), y);
  for (Index i = length - 1; i >= 0; --i) {
    if (factors.kind == Factorisation::lu) {
      const Index row = factors.pivots[i];
      if (row < i || row >= a.rows) return {};
      std::swap(y[i], y[row]);
    } else {
      const MatrixView reflector = below.block({{0, a.rows}, {i, i + 1}});
      const Exact weight = -element_of(factors.tau, i, 0) * (y[i] + times(reflector, true, y)[0]);
      add_product(reflector, false, {weight}, y);
      y[i] += weight;
    }
  }
  return y;
}

}  // namespace

FactorResidual::FactorResidual(const Factors& original, std::uint32_t seed)
    : probe_(original.matrix.cols) {
  std::mt19937 random(seed);
  for (Exact& sign : probe_) sign = random() % 2 == 0 ? 1 : -1;
  const MatrixView& a = original.matrix;
  product_ = times(a, false, probe_);
  if (original.kind != Factorisation::cholesky) return;
  add_product(a.as_triangle(Structure::unit_triangular, a.shape.lower), true, probe_, product_);
  for (Index i = 0; i < a.rows; ++i)
    product_[i] -= Exact(0, element_of(a, i, i).imag()) * probe_[i];
}

double FactorResidual::of(const Factors& factorised) const {
  const Vector actual = times_factors(factorised, probe_);
  if (actual.empty()) return NAN;
  long double error = 0, size = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    error += std::norm(actual[i] - product_[i]);
    size += std::norm(product_[i]);
  }
  return static_cast<double>(std::sqrt(error / size)) /
         (is_double(factorised.matrix.precision) ? 0x1p-53 : 0x1p-24);
}

}  // namespace offblas
