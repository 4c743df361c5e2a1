#include "routines/getrs.hpp"

#include <numeric>

namespace offblas {
namespace {

std::vector<Index> inverse_of(const std::vector<Index>& permutation) {
  std::vector<Index> inverse(permutation.size());
  for (Index i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

// The device swaps each row in turn with a later one, which can make any permutation. Each pivot
// fills the room of one element.
std::vector<std::int32_t> swaps_for(const std::vector<Index>& sources, Index words_per_element) {
  std::vector<std::int32_t> swaps(sources.size() * words_per_element);
  std::vector<Index> held(sources.size());
  std::iota(held.begin(), held.end(), 0);
  std::vector<Index> place_of = held;
  for (Index row = 0; row < std::ssize(sources); ++row) {
    const Index other = place_of[sources[row]];
    swaps[row * words_per_element] = static_cast<std::int32_t>(other);
    place_of[held[row]] = other;
    held[other] = held[row];
  }
  return swaps;
}

}  // namespace

bool has_valid_pivots(const MatrixView& lu, Pivots ipiv) {
  for (Index i = 0; i < lu.rows; ++i) {
    if (ipiv[i] < 0 || ipiv[i] >= lu.rows) return false;
  }
  return true;
}

bool Getrs::is_plainly_unusual(const HostBlas&) const {
  if (!has_valid_pivots(a, ipiv)) return true;
  auto& [sources, swaps] = permutation;
  sources = sources_of_rows(a.rows, a.rows, [this](Index row) { return ipiv[row]; });
  swaps = swaps_for(op == Op::none ? sources : inverse_of(sources), element_bytes(a.precision) / 4);
  return false;
}

Getrs::Results Getrs::run(Stream& stream) const {
  const DeviceMatrix pivots =
      stream.upload_vector(col_major(a.precision, permutation.swaps.data(), a.rows, 1, a.rows));
  const Probed x = stream.upload(b), lu = stream.upload(a);
  if (op == Op::none) stream.laswp(x.matrix, pivots);
  const Solution solution = substitute(stream, lu_triangles(lu.matrix, op), x);
  if (op == Op::none)
    return {stream.seal(x.matrix), stream.unchanged(lu), solution.check(stream), std::nullopt};
  const SolutionCheck check = solution.check(stream);
  stream.laswp(x.matrix, pivots);
  return {stream.seal(x.matrix), stream.unchanged(lu), check,
          stream.equation(check.solved, {stream.gemv(x.matrix, x.probes)})};
}

Verdict Getrs::check(Verifier& verifier, Results& results) const {
  const std::span<const Index> sources = permutation.sources, in_order;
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
