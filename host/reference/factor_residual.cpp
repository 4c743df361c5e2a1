#include "host/reference/factor_residual.hpp"

#include <random>

#include "problem/elements.hpp"

namespace offblas {
namespace {

using Extended = std::complex<long double>;
using Vector = std::vector<Extended>;

// Computes y += matrix * x, or y += adjoint(matrix) * x, in extended precision. The matrix must be
// column-major. Only its stored elements take part, so a unit diagonal contributes nothing.
void add_product(const MatrixView& matrix, bool is_adjoint, const Vector& x, Vector& y) {
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    for (Index col = 0; col < matrix.cols; ++col) {
      const Range rows = matrix.shape.stored_rows({0, matrix.rows}, col);
      const auto* column = reinterpret_cast<const Element*>(matrix.at(0, col));
      Extended value = is_adjoint ? Extended{} : x[col];
      for (Index row = rows.begin; is_adjoint && row < rows.end; ++row)
        value += scaled(std::conj(Extended(column[row])), x[row]);
      for (Index row = rows.begin; !is_adjoint && row < rows.end; ++row)
        y[row] += scaled(Extended(column[row]), value);
      if (is_adjoint) y[col] += value;
    }
  });
}

// Returns matrix * x, or adjoint(matrix) * x, from the stored elements of a column-major matrix.
Vector times(const MatrixView& matrix, bool is_adjoint, const Vector& x) {
  Vector y(is_adjoint ? matrix.cols : matrix.rows);
  add_product(matrix, is_adjoint, x, y);
  return y;
}

Extended element_of(const MatrixView& matrix, Index row, Index col) {
  return with_element_type(matrix.precision, [&]<class Element>(Element) {
    return Extended(Scalar(load<Element>(matrix, row, col)));
  });
}

// Multiplies x by L * D * adjoint(L), as sytrf stores those. L is a product of steps, each of which
// is a swap and then one or two columns of multipliers. Returns an empty vector if a pivot is out
// of range.
Vector times_indefinite_factors(const Factors& factors, Vector x) {
  struct Step {
    Range cols, others;  // The pivot's columns, and the rows of their multipliers.
    Index swapped, partner;
  };
  const MatrixView& a = factors.matrix;
  const bool is_lower = a.shape.lower;
  std::vector<Step> steps;
  for (Range left{0, a.rows}; !left.is_empty(); left = steps.back().others) {
    const Index entry = factors.pivots[is_lower ? left.begin : left.end - 1] + 1,
                width = entry < 0 ? 2 : 1;
    if (entry == 0 || std::abs(entry) > a.rows || width > left.size()) return {};
    const Index cut = is_lower ? left.begin + width : left.end - width,
                partner = std::abs(entry) - 1;
    steps.push_back(is_lower ? Step{{left.begin, cut}, {cut, left.end}, cut - 1, partner}
                             : Step{{cut, left.end}, {left.begin, cut}, cut, partner});
  }
  // The part of `x` in some rows.
  const auto part = [&](Range rows) {
    return Vector(x.begin() + rows.begin, x.begin() + rows.end);
  };
  const auto multipliers = [&](const Step& step) {
    return a.block({step.others, step.cols}).as_general();
  };
  for (const Step& step : steps) {
    std::swap(x[step.swapped], x[step.partner]);
    Vector own = part(step.cols);
    add_product(multipliers(step), /*is_adjoint=*/true, part(step.others), own);
    for (Index row = step.cols.begin; row < step.cols.end; ++row) {
      x[row] = 0;
      for (Index i = 0; i < step.cols.size(); ++i)
        x[row] += element_of(a, row, step.cols.begin + i) * own[i];
    }
  }
  std::for_each(steps.rbegin(), steps.rend(), [&](const Step& step) {
    Vector others = part(step.others);
    add_product(multipliers(step), /*is_adjoint=*/false, part(step.cols), others);
    std::ranges::copy(others, x.begin() + step.others.begin);
    std::swap(x[step.swapped], x[step.partner]);
  });
  return x;
}

// Multiplies x by the product of the factors: P * L * U, Q * R, or the Cholesky factor and its
// adjoint. Returns an empty vector if an LU pivot is out of range.
Vector times_factors(const Factors& factors, Vector x) {
  const MatrixView& a = factors.matrix;
  if (a.shape.is_mirrored()) return times_indefinite_factors(factors, x);
  if (factors.kind == Factorisation::qr && factors.pivots.data != nullptr) {
    const Vector unpermuted = x;
    for (Index col = 0; col < a.cols; ++col) x[col] = unpermuted.at(factors.pivots[col]);
  }
  if (factors.kind == Factorisation::cholesky)
    return times(a, !a.shape.lower, times(a, a.shape.lower, x));
  const Index length = std::min(a.rows, a.cols);
  const MatrixView below =
      a.col_range({0, length}).as_triangle(Structure::unit_triangular, /*lower=*/true);
  Vector y = times(a.as_triangle(Structure::triangular, /*lower=*/false), /*is_adjoint=*/false, x);
  if (factors.kind == Factorisation::lu) add_product(below, /*is_adjoint=*/false, Vector(y), y);
  for (Index i = length - 1; i >= 0; --i) {
    if (factors.kind == Factorisation::lu) {
      const Index row = factors.pivots[i];
      if (row < i || row >= a.rows) return {};
      std::swap(y[i], y[row]);
    } else {
      // Apply the Householder reflector I - tau * v * adjoint(v). The leading 1 of v, in row i, is
      // not stored, so y[i] is handled separately.
      const MatrixView reflector = below.col_range({i, i + 1});
      const Extended projection = y[i] + times(reflector, /*is_adjoint=*/true, y)[0];
      const Extended weight = -element_of(factors.tau, i, 0) * projection;
      add_product(reflector, /*is_adjoint=*/false, {weight}, y);
      y[i] += weight;
    }
  }
  return y;
}

}  // namespace

FactorResidual::FactorResidual(const Factors& original, std::uint32_t seed)
    : signs_(original.matrix.cols) {
  std::mt19937 random(seed);
  for (Extended& sign : signs_) sign = random() % 2 == 0 ? 1 : -1;
  const MatrixView& a = original.matrix;
  product_ = times(a, /*is_adjoint=*/false, signs_);
  if (a.shape.is_general()) return;
  // A Hermitian matrix stores one triangle. Add the product with the other triangle, and take out
  // the imaginary parts of the diagonal, which LAPACK ignores.
  add_product(a.as_triangle(Structure::unit_triangular, a.shape.lower), /*is_adjoint=*/true, signs_,
              product_);
  for (Index i = 0; i < a.rows; ++i)
    product_[i] -= Extended(0, element_of(a.as_general(), i, i).imag()) * signs_[i];
}

double FactorResidual::of(const Factors& factorised) const {
  const Vector actual = times_factors(factorised, signs_);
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
