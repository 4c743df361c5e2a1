#include "routines/lu/getrs.hpp"

#include "routines/elimination/row_swaps.hpp"

namespace offblas {
namespace {

std::vector<Index> inverse_of(const std::vector<Index>& permutation) {
  std::vector<Index> inverse(permutation.size());
  for (Index i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

}  // namespace

bool has_valid_pivots(const MatrixView& lu, Pivots ipiv) {
  for (Index i = 0; i < lu.rows; ++i) {
    if (ipiv[i] < 0 || ipiv[i] >= lu.rows) return false;
  }
  return true;
}

// For A * X = B the pivots permute the rows of B before the substitutions. For a transposed system
// the inverse permutation is applied to the solution after them.
CheckedResult Getrs::run(Stream& stream) const {
  // A dry run, which only plans memory and cost, must not read the caller's pivots, and assumes
  // that no rows are swapped.
  const std::vector<Index> sources = sources_of_rows(a.rows, a.rows, [&](Index row) {
    return stream.decide_on_host(row, [&] { return ipiv[row]; });
  });
  const DeviceMatrix pivots = upload_swaps(stream, op == Op::none ? sources : inverse_of(sources));
  const Probed x = stream.upload(b), lu = stream.upload(a);
  if (op == Op::none) stream.run(command::Laswp{x.matrix, pivots});
  const Solution solution = substitute(stream, lu_triangles(lu.matrix, op), x);
  if (op == Op::none) {
    CheckedResult solved{stream.seal(x.matrix),
                         residuals_of(stream, solution, {stream.unchanged(lu)})};
    // Equation 1 verifies the forward substitution, which has worked on the permuted rows of B.
    solved.equations[1].row_sources = sources;
    return solved;
  }
  // The same product of the solution with the probe vectors enters both the check of the backward
  // substitution and the check of the row swaps, so no corruption can slip in between the two
  // checks.
  const DeviceMatrix unswapped = stream.probe_product(x.matrix, x.probes);
  std::vector<Equation> equations =
      residuals_of(stream, solution, {stream.unchanged(lu)}, unswapped);
  stream.run(command::Laswp{x.matrix, pivots});
  const Sealed sealed = stream.seal(x.matrix);
  equations.push_back(stream.equation(unswapped, {stream.probe_product(x.matrix, x.probes)}));
  equations.back().row_sources = sources;
  return {sealed, equations};
}

Index Getrs::finish(const Progress& progress, const HostBlas& host) const {
  const MatrixView rest = b.col_range({progress.columns[0], b.cols});
  if (rest.cols == 0) return 0;
  return host.lapack.call("getrs", "NTC"[static_cast<int>(op)], a.rows, rest.cols, a, ipiv.data,
                          rest);
}

Index Getrs::by_halves(const Parts& parts) const {
  if (op == Op::none) laswp(parts.host.lapack, b, ipiv, {0, a.rows}, Order::forward);
  substitute(parts, lu_triangles(a, op), b);
  if (op != Op::none) laswp(parts.host.lapack, b, ipiv, {0, a.rows}, Order::backward);
  return 0;
}

}  // namespace offblas
