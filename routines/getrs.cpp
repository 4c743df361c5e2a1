#include "routines/getrs.hpp"

#include "routines/row_swaps.hpp"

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

Getrs::Results Getrs::run(Stream& stream) const {
  const std::vector<Index> sources = sources_of_rows(a.rows, stream.is_dry() ? 0 : a.rows,
                                                     [this](Index row) { return ipiv[row]; });
  const DeviceMatrix pivots = upload_swaps(stream, op == Op::none ? sources : inverse_of(sources));
  const Probed x = stream.upload(b), lu = stream.upload(a);
  if (op == Op::none) stream.laswp(x.matrix, pivots);
  const Solution solution = substitute(stream, lu_triangles(lu.matrix, op), x);
  if (op == Op::none)
    return {stream.seal(x.matrix), stream.unchanged(lu), solution.check(stream), std::nullopt,
            sources};
  const SolutionCheck check = solution.check(stream);
  stream.laswp(x.matrix, pivots);
  return {stream.seal(x.matrix), stream.unchanged(lu), check,
          stream.equation(check.solved, {stream.gemv(x.matrix, x.probes)}), sources};
}

Verdict Getrs::check(Verifier& verifier, Results& results) const {
  const std::span<const Index> sources = results.sources, in_order;
  return first_failure(
      {verifier.judge(results.factors),
       results.solution.judge(verifier, results.swapped ? in_order : sources),
       results.swapped ? verifier.judge(*results.swapped, sources) : Verdict::right});
}

Index Getrs::solve_from(Index column, const HostBlas& host) const {
  if (column == b.cols) return 0;
  return host.lapack.call("getrs", "NTC"[static_cast<int>(op)], a.rows, b.cols - column, a,
                          ipiv.data, b.col_range({column, b.cols}));
}

Index Getrs::by_halves(const Parts& parts) const {
  if (op == Op::none) laswp(parts.host.lapack, b, ipiv, {0, a.rows}, Order::forward);
  substitute(parts, lu_triangles(a, op), b);
  if (op != Op::none) laswp(parts.host.lapack, b, ipiv, {0, a.rows}, Order::backward);
  return 0;
}

}  // namespace offblas
