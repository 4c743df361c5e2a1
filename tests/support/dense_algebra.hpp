#pragma once

#include <map>

#include "tests/support/matrix.hpp"

namespace offblas::test {

// What the tests of eigenvalues and singular values compute and feed in.

long double roundoff_in(Precision precision);

Dense operator*(const Dense& left, const Dense& right);
Dense operator-(Dense left, const Dense& right);
Dense diagonal_matrix(Index rows, Index cols, const std::function<long double(Index)>& value);
Dense random_matrix(Index rows, Index cols, Precision precision, Random& random);
Dense rounded_to(Precision precision, Dense matrix);
Dense scaled_columns(Dense matrix, const std::vector<long double>& factors);

// The Hermitian matrix with this lower triangle, and one triangle of a matrix with NaN in the
// other.
Dense hermitian_from(const Dense& lower);
Dense triangle_of(const Dense& matrix, char uplo);

// The length of the longest column, or NaN. It is at most the 2-norm.
long double longest_column(const Dense& matrix);

// Of left' * right from the identity, in roundings.
long double orthogonality_error(const Dense& left, const Dense& right, Precision precision);

// Times a few reflectors from both sides, which fills it. For a square that is a similarity.
Dense reflected_at_random(Dense a, Precision precision, Random& random);

// By their names. The lower triangles of the squares make hard eigenproblems too.
std::map<std::string, Dense> hard_matrices(Index rows, Index cols, Precision precision,
                                           Random& random);

// Whether the host's driver may be the more accurate on the hard matrix of this name, so that the
// device need not take the call.
inline bool may_need_the_host(const std::string& name, Precision precision) {
  // The rows of the one of low rank differ in scale, and its rounding errors come near underflow.
  return name.starts_with("graded") || name == "diagonal" ||
         (name == "of low rank" && !is_double(precision));
}

}  // namespace offblas::test
