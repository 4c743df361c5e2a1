#include "workload/spectral_residual.hpp"

#include <numeric>

#include "offload/verify/rounding.hpp"
#include "problem/elements.hpp"
#include "workload/probing.hpp"

namespace offblas {
namespace {

// The first column, widened to a Vector.
Vector column_of(const MatrixView& matrix) { return times(matrix.col_range({0, 1}), {1}); }

double length_of(const Vector& vector) {
  return std::sqrt(std::transform_reduce(vector.begin(), vector.end(), 0.0, std::plus(),
                                         [](Scalar each) { return std::norm(each); }));
}

Vector elementwise(Vector left, const Vector& right, auto operation) {
  std::ranges::transform(left, right, left.begin(), operation);
  return left;
}

double relative_error(const Vector& actual, const Vector& wanted) {
  return length_of(elementwise(actual, wanted, std::minus())) / length_of(wanted);
}

// The check of a call that returns no vectors. Unitary transformations preserve the Frobenius norm,
// so the values, or the two diagonals of a reduction, must have the norm of the original matrix.
double residual_of_norm(const CaseArguments& call) {
  const MatrixView& matrix = call.old_a;
  long double squares = 0;
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    for_each_element<Element>(matrix, matrix.whole(),
                              [&](Index, Index, Element each) { squares += std::norm(each); });
  });
  // Only the reductions have an off-diagonal, and a tridiagonal matrix has it twice.
  const MatrixView band = call.off_diagonal.row_range(
      {0, call.shape.family.ends_with("rd") ? call.off_diagonal.rows - 1 : 0});
  const double norm = std::hypot(
      length_of(column_of(call.values)),
      std::sqrt(call.shape.family.ends_with("trd") ? 2 : 1) * length_of(column_of(band)));
  return std::abs(norm / std::sqrt(static_cast<double>(squares)) - 1);
}

// The check of a call that returns vectors. With a random vector x and the values S, it tests
// A V x = B U S x and V' B V x = x. B is the identity except in sygv, and U is V for an
// eigensolver.
double residual_of_vectors(const CaseArguments& call) {
  const MatrixView& matrix = call.old_a;
  if (call.shape.family == "gelsd") {
    const Vector image = times(matrix, column_of(call.b.row_range({0, matrix.cols})));
    // The residual of the normal equations A' A x = A' b, relative to the size of their terms.
    const Vector sides = column_of(call.old_b.row_range({0, matrix.rows}));
    return relative_error(times(matrix.adjoint(), image), times(matrix.adjoint(), sides)) /
           (1 + std::sqrt(matrix.rows) * length_of(column_of(call.b)) / length_of(sides));
  }
  Vector probe(call.values.rows);
  for (std::size_t i = 0; i < probe.size(); ++i) probe[i] = uniform(i + 1);
  // A driver without a U argument returns its vectors in place of A.
  const bool has_vector_argument = call.shape.signature().find('U') != std::string_view::npos;
  const MatrixView& u = has_vector_argument ? call.left : call.a;
  const MatrixView v = call.shape.family.starts_with("ge") ? call.right.adjoint() : u;
  const auto weighted = [&](const Vector& x) {
    return call.shape.is_generalised() ? times(call.old_b, x) : x;
  };
  const Vector by_v = times(v, probe),
               scaled = elementwise(probe, column_of(call.values), std::multiplies());
  return relative_error(times(matrix, by_v), weighted(times(u, scaled))) +
         relative_error(times(v.adjoint(), weighted(by_v)), probe);
}

// The check of geev: A V x = V L x, where L has the eigenvalues on its diagonal, and in a real
// matrix a 2 x 2 block for each conjugate pair. Without vectors, the values must add up to the
// trace.
double residual_of_general_eigenproblem(const CaseArguments& call) {
  const Vector values = column_of(call.values);
  const Index n = std::ssize(values);
  if (call.shape.flags.ends_with('N')) {
    const Vector excess = elementwise(values, column_of(call.old_a.diagonal()), std::minus());
    return std::abs(std::reduce(excess.begin(), excess.end())) / length_of(values);
  }
  Vector probe(n);
  for (Index i = 0; i < n; ++i) probe[i] = uniform(i + 1);
  Vector scaled = elementwise(probe, values, std::multiplies());
  for (Index i = 0; i < n && !is_complex(call.shape.precision); ++i) {
    const double imaginary = element_at(call.off_diagonal, i, 0).real();
    if (imaginary != 0) scaled[i] += imaginary * probe.at(imaginary > 0 ? i + 1 : i - 1);
  }
  return relative_error(times(call.old_a, times(call.right, probe)), times(call.right, scaled));
}

}  // namespace

double spectral_residual(const CaseArguments& call) {
  if (call.shape.family == "geev")
    return residual_of_general_eigenproblem(call) / unit_roundoff(call.shape.precision);
  const bool has_vectors = !call.shape.flags.starts_with('N') && !call.shape.family.ends_with("rd");
  return (has_vectors ? residual_of_vectors(call) : residual_of_norm(call)) /
         unit_roundoff(call.shape.precision);
}

}  // namespace offblas
