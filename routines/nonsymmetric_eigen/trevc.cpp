#include "routines/nonsymmetric_eigen/trevc.hpp"

namespace offblas {
namespace {

// Computes the vectors of one side in `result`, which holds zeros. Like LAPACK's, each has the
// largest component 1, measured as the sum of the sizes of the real and the imaginary part.
void compute_side(const Parts& parts, const QuasiTriangle& t, VectorSide side,
                  const std::optional<MatrixView>& basis, const MatrixView& result) {
  const Range all{0, t.order()};
  if (basis) {
    const ScratchMatrix vectors(result);
    copy_stored(parts.host, *basis, result);
    run_part(parts, back_transformation(result, schur_eigenvectors(parts, t, side, vectors)));
  } else {
    schur_eigenvectors(parts, t, side, result);
  }
  with_element_type(result.precision, [&]<class Element>(Element) {
    for_each_eigenvector<Element>(parts.host, t, result, [&](const Eigenvector<Element>& vector) {
      vector.scale(all, 1 / vector.largest(all));
    });
  });
}

}  // namespace

Composition Trevc::compose(const Parts& parts) const {
  const QuasiTriangle t{a};
  if (!t.has_separate_blocks() || !suits_substitution(t))
    return {.declined = Reason::unusual_matrix};
  const ScratchMatrix own_left(a), own_right(a);
  if (left) compute_side(parts, t, VectorSide::left, has_basis ? left : std::nullopt, own_left);
  if (right) compute_side(parts, t, VectorSide::right, has_basis ? right : std::nullopt, own_right);
  // A basis may be so large, or so irregular, that only the host's order of operations will do.
  if (has_basis && ((left && !magnitudes_of(own_left).is_finite()) ||
                    (right && !magnitudes_of(own_right).is_finite())))
    return {.declined = Reason::unusual_matrix};
  if (left) copy_stored(parts.host, own_left, *left);
  if (right) copy_stored(parts.host, own_right, *right);
  count.set(0, a.rows);
  return {};
}

}  // namespace offblas
