#include "tests/support/jacobi.hpp"

#include <algorithm>
#include <numeric>

namespace offblas::test {
namespace {

// The unitary 2 x 2 matrix that diagonalises [first, beside; conj(beside), second].
class JacobiRotation {
 public:
  JacobiRotation(long double first, Exact beside, long double second) {
    const long double size = std::abs(beside), cotangent = (second - first) / (2 * size);
    const long double tangent =
        std::copysign(1.0L, cotangent) / (std::abs(cotangent) + std::hypot(1.0L, cotangent));
    cosine_ = 1 / std::hypot(1.0L, tangent);
    sine_ = tangent * cosine_ * beside / size;
    shift = tangent * size;
  }

  static bool is_needed(long double first, Exact beside, long double second) {
    return std::norm(beside) > 0x1p-122L * std::abs(first * second);
  }

  void apply_to_columns(Dense& a, Index p, Index q) const {
    for (Index row = 0; row < a.rows; ++row) {
      const Exact x = a(row, p), y = a(row, q);
      a(row, p) = cosine_ * x - product(std::conj(sine_), y);
      a(row, q) = product(sine_, x) + cosine_ * y;
    }
  }

  long double shift;  // What the first diagonal element loses, and the second gains.

 private:
  // By parts, since std::complex would check each product for NaN.
  static Exact product(Exact a, Exact b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }

  long double cosine_;
  Exact sine_;
};

// Visits all pairs of columns, again and again, until `rotate` has found nothing to do.
void sweep_until_converged(Index columns, const std::function<bool(Index, Index)>& rotate) {
  constexpr int kMostSweeps = 60;
  bool has_rotated = true;
  for (int sweep = 0; has_rotated && sweep < kMostSweeps; ++sweep) {
    has_rotated = false;
    for (Index q = 1; q < columns; ++q) {
      for (Index p = 0; p < q; ++p) has_rotated |= rotate(p, q);
    }
  }
}

Exact product_of_columns(const Dense& a, Index p, Index q) {
  long double real = 0, imaginary = 0;
  for (Index row = 0; row < a.rows; ++row) {
    const Exact &x = a(row, p), &y = a(row, q);
    real += x.real() * y.real() + x.imag() * y.imag();
    imaginary += x.real() * y.imag() - x.imag() * y.real();
  }
  return {real, imaginary};
}

}  // namespace

std::vector<long double> jacobi_eigenvalues(Dense a) {
  sweep_until_converged(a.cols, [&](Index p, Index q) {
    const long double first = a(p, p).real(), second = a(q, q).real();
    if (!JacobiRotation::is_needed(first, a(p, q), second)) return false;
    const JacobiRotation rotation(first, a(p, q), second);
    rotation.apply_to_columns(a, p, q);
    a(p, p) = first - rotation.shift;
    a(q, q) = second + rotation.shift;
    a(p, q) = a(q, p) = 0;
    for (Index i = 0; i < a.rows; ++i) {
      for (const Index own : {p, q}) a(own, i) = std::conj(a(i, own));
    }
    return true;
  });
  std::vector<long double> values(a.cols);
  for (Index i = 0; i < a.cols; ++i) values[i] = a(i, i).real();
  std::ranges::sort(values);
  return values;
}

// Gaussian elimination from both sides turns b into the identity, and takes a along.
std::vector<long double> jacobi_eigenvalues(const Dense& a, const Dense& b) {
  Dense reduced = a, definite = b;
  const Index n = a.rows;
  for (Index k = 0; k < n; ++k) {
    const long double root = std::sqrt(definite(k, k).real());
    std::vector<Exact> multipliers(n);
    for (Index col = k + 1; col < n; ++col) multipliers[col] = definite(k, col) / root;
    for (Dense* each : {&reduced, &definite, &reduced, &definite}) {
      for (Index row = 0; row < n; ++row) (*each)(row, k) /= root;
      for (Index i = (k + 1) * n; i < n * n; ++i)
        each->values[i] -= (*each)(i % n, k) * multipliers[i / n];
      *each = each->op('C');
    }
  }
  return jacobi_eigenvalues(reduced);
}

JacobiSvd::JacobiSvd(Dense a) {
  Dense right = diagonal_matrix(a.cols, a.cols, [](Index) { return 1; });
  const auto square = [&](Index col) { return product_of_columns(a, col, col).real(); };
  sweep_until_converged(a.cols, [&](Index p, Index q) {
    const long double first = square(p), second = square(q);
    const Exact beside = product_of_columns(a, p, q);
    if (!JacobiRotation::is_needed(first, beside, second)) return false;
    const JacobiRotation rotation(first, beside, second);
    for (Dense* each : {&a, &right}) rotation.apply_to_columns(*each, p, q);
    return true;
  });
  std::vector<Index> order(a.cols);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), square);
  for (const Index col : order) values.push_back(std::sqrt(square(col)));
  u = Dense::of(a.rows, a.cols, [&](Index row, Index i) { return a(row, order[i]) / values[i]; });
  v = Dense::of(a.cols, a.cols, [&](Index row, Index i) { return right(row, order[i]); });
}

Dense JacobiSvd::solve(const Dense& sides, Index rank) const {
  std::vector<long double> inverses;
  for (Index i = 0; i < rank; ++i) inverses.push_back(1 / values[i]);
  return scaled_columns(v.corner(v.rows, rank), inverses) *
         (u.corner(u.rows, rank).op('C') * sides);
}

}  // namespace offblas::test
