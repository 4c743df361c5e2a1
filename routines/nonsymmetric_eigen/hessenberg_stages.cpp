#include "routines/nonsymmetric_eigen/hessenberg_stages.hpp"

namespace offblas {

Composition Gehrd::compose(const Parts& parts) const {
  const Block square{block, block};
  const SchurWorkspace workspace(a);
  const ScratchMatrix copy(a), result(a), own_tau(tau);
  if (a.row_stride != 1) copy_stored(parts.host, a, copy);
  const HessenbergReduction reduction{(a.row_stride == 1 ? a : copy).block(square),
                                      result.block(square), own_tau.row_range(block), workspace};
  run_part(parts, reduction);

  const auto [above, behind] = borders_of(block, a.rows);
  const Range reflected{block.begin + 1, block.end};
  for (const bool is_left : {false, true}) {
    const Block border = is_left ? Block{reflected, behind.cols} : Block{above.rows, reflected};
    if (border.is_empty()) continue;
    copy_stored(parts.host, a.block(border), result.block(border));
    run_part(parts, Ormqr::of(reduction.reflectors(), is_left, /*is_adjoint=*/is_left,
                              result.block(border), workspace));
    copy_stored(parts.host, result.block(border), a.block(border));
  }
  copy_stored(parts.host, result.block(square), a.block(square));
  copy_stored(parts.host, own_tau, tau);
  return {};
}

// The reflectors lie one column to the left of where a QR factorisation would have them.
Composition Orghr::compose(const Parts& parts) const {
  const Range inner{block.begin + 1, block.end}, cols = inner.shifted(-1);
  const SchurWorkspace workspace(a);
  const ScratchMatrix result(a);
  set_ones_outside(inner, result);
  const MatrixView q = result.block({inner, inner});
  copy_stored(parts.host, a.block({inner, cols}),
              q.as_triangle(Structure::unit_triangular, /*lower=*/true));
  run_part(parts, Orgqr{q, {q, tau.row_range(cols)}, workspace});
  copy_stored(parts.host, result, a);
  return {};
}

Composition Hseqr::compose(const Parts& parts) const {
  const SchurDecomposition schur(parts, a, needs_vectors());
  if (!magnitudes_of(a).is_finite() || !schur.compute_from_hessenberg(a, block))
    return {.declined = Reason::unusual_matrix};
  if (has_basis) {
    // As in LAPACK, the basis is an identity outside the block.
    const Block square{block, block};
    const ScratchMatrix basis(z->block(square)), product(z->block(square));
    copy_stored(parts.host, z->block(square), basis);
    run_part(parts, gemm_problem(1, basis, schur.z.block(square), 0, product));
    copy_stored(parts.host, product, z->block(square));
  } else if (z) {
    copy_stored(parts.host, schur.z, *z);
  }
  eigenvalues.store({schur.t});
  if (has_schur_form) copy_with_zeros(parts.host, hessenberg_part(schur.t), a.as_general());
  return {};
}

}  // namespace offblas
