#pragma once

#include <vector>

#include "offload/verify/rounding.hpp"
#include "problem/factorisation.hpp"

namespace offblas {

// sytrf factorises a symmetric or Hermitian matrix as P A P' = L D L', where D has blocks of 1 x 1
// and 2 x 2, and ' is the transpose, conjugated if A is Hermitian. LAPACK factorises an upper
// triangle from its last column to its first. With the order of the rows and columns reversed, that
// is the factorisation of a lower triangle, so the code in this folder knows only that "lower
// form".

// The view of a stored triangle in lower form, as a general matrix. It also converts back.
template <class Matrix>
Matrix in_lower_form(const Matrix& matrix, bool is_lower) {
  const Matrix all = matrix.as_general();
  return is_lower ? all : all.rows_reversed().transposed().rows_reversed().transposed();
}

// The permutation P and the matrix D of such a factorisation, in lower form.
struct BlockDiagonal {
  // Step i of the factorisation, which has eliminated column i.
  struct Step {
    Index swapped_with;      // The row and column that the step has swapped with its own.
    bool is_second_of_pair;  // Whether the steps i - 1 and i share a 2 x 2 pivot.
    // D(i, i), and for the first step of a pair D(i + 1, i).
    Scalar diagonal, subdiagonal;
  };

  // Reads what sytrf has left in the caller's triangle `a` and in `ipiv`. Returns nothing if sytrf
  // could not have made those pivots, or if D is singular, so that nothing can be solved with it.
  static std::optional<BlockDiagonal> of(const MatrixView& a, Integers ipiv);
  // Writes the pivots as LAPACK does.
  void store_pivots(Integers ipiv) const;

  Index order() const { return std::ssize(steps); }
  bool begins_pair(Index i) const { return i + 1 < order() && steps[i + 1].is_second_of_pair; }
  // Converts an index between the lower form and the caller's order, in either direction.
  Index in_callers_order(Index i) const { return is_lower ? i : order() - 1 - i; }

  // Whether every swap is with a later row, and no two pairs overlap.
  bool is_well_formed() const;
  // Whether a block is exactly singular, or is not finite.
  bool is_singular() const;

  // For each row of P A P', the row of the caller's matrix that stands there.
  std::vector<Index> sources() const;

  // The element of D across the diagonal from `value`.
  Scalar mirrored(Scalar value) const { return is_hermitian ? std::conj(value) : value; }

  // Multiplies one column of `x`, whose rows are those from `first` on, by the inverse of D. A pair
  // must not be cut by `first`.
  void solve(const MatrixView& x, Index col, Index first = 0) const;

  bool is_lower, is_hermitian;
  std::vector<Step> steps{};
};

}  // namespace offblas
