#include "routines/nonsymmetric_eigen/schur_decomposition.hpp"

namespace offblas {

bool SchurDecomposition::iterate(const MatrixView& hessenberg, Range block,
                                 const MatrixView& workspace) const {
  const Block square{block, block};
  const bool is_triangular = block.size() < 2;
  if (has_vectors_) set_ones_outside(is_triangular ? Range{} : block, z);
  if (is_triangular) return true;
  return run_part(parts_,
                  QrIteration{.a = hessenberg_part(hessenberg.block(square)),
                              .t = hessenberg_part(t.block(square)),
                              .u = has_vectors_ ? std::optional(z.block(square)) : std::nullopt,
                              .workspace = workspace,
                              .lapack = &parts_.host.lapack}) == 0;
}

// Writes to T the borders of `matrix` around the block, multiplied by the block's Schur vectors.
void SchurDecomposition::transform_borders(const MatrixView& matrix, Range block) const {
  const auto [above, behind] = borders_of(block, t.rows);
  const MatrixView vectors = z.block({block, block});
  run_part(parts_, gemm_problem(1, matrix.block(above), vectors, 0, t.block(above)));
  run_part(parts_, gemm_problem(1, vectors.adjoint(), matrix.block(behind), 0, t.block(behind)));
}

bool SchurDecomposition::compute(Range block) const {
  const SchurWorkspace workspace(t);
  if (block.size() < 2) return iterate(t, block, workspace);
  const ScratchMatrix reduced(t.precision, t.rows, t.cols), tau(t.precision, t.rows, 1);
  const HessenbergReduction reduction{t.block({block, block}), reduced.block({block, block}), tau,
                                      workspace};
  run_part(parts_, reduction);
  if (!iterate(reduced, block, workspace)) return false;
  if (!has_vectors_) return true;
  run_part(parts_, Ormqr::of(reduction.reflectors(), /*is_left=*/true, /*is_adjoint=*/false,
                             z.block({{block.begin + 1, block.end}, block}), workspace));
  for (const Block& border : borders_of(block, t.rows))
    copy_stored(parts_.host, t.block(border), reduced.block(border));
  transform_borders(reduced, block);
  return true;
}

bool SchurDecomposition::compute_from_hessenberg(const MatrixView& matrix, Range block) const {
  const SchurWorkspace workspace(t);
  const ScratchMatrix copy(t.precision, t.rows, t.cols);
  copy_stored(parts_.host, matrix, hessenberg_part(copy));
  // Outside the block, the matrix counts as triangular whatever its subdiagonal holds.
  if (block.size() < t.rows)
    copy_stored(parts_.host, matrix, t.as_triangle(Structure::triangular, /*lower=*/false));
  if (!iterate(copy, block, workspace)) return false;
  if (has_vectors_) transform_borders(copy, block);
  return true;
}

QrIteration SchurDecomposition::priced_iteration(const MatrixView& a, bool has_vectors) {
  const MatrixView square = placeholder(a.precision, a.rows, a.rows);
  return {.a = hessenberg_part(square), .u = has_vectors ? std::optional(square) : std::nullopt};
}

std::tuple<HessenbergReduction, QrIteration, Ormqr> SchurDecomposition::heavy_parts(
    const MatrixView& a, bool has_vectors) {
  const MatrixView square = placeholder(a.precision, a.rows, a.rows);
  const HessenbergReduction reduction{.a = square, .tau = square.col_range({0, 1})};
  return {reduction, priced_iteration(a, has_vectors),
          Ormqr::of(reduction.reflectors(), /*is_left=*/true, /*is_adjoint=*/false,
                    square.block({{1, a.rows}, {0, has_vectors ? a.cols : 0}}), {})};
}

std::array<Work, 2> SchurDecomposition::work(const MatrixView& a, bool has_vectors) {
  return {HessenbergReduction{a}.work()[0], priced_iteration(a, has_vectors).work()[0]};
}

}  // namespace offblas
