#include "routines/symmetric_eigen/generalised_eigenproblem.hpp"

#include "routines/condensed/transformation.hpp"

namespace offblas {

std::array<Work, 4> GeneralisedEigenproblem::work() const {
  const auto [reduction, vectors] = ordinary.work();
  const Work factorisation = Potrf{b}.work()[0];
  Work solves = factorisation;
  solves.family = Family::trsm;
  solves.flops *= ordinary.z ? 6 : 3;
  solves.panel_work = 0;
  return {reduction, factorisation, solves, vectors};
}

GeneralisedEigenproblem::Results GeneralisedEigenproblem::run(Stream& stream) const {
  const Probed l = potrf(stream, b), input = stream.upload(a);
  Results results{Potrf{b}.results_of(stream, l)};
  const auto probed = [&](const DeviceMatrix& matrix) {
    return stream.probe_product(matrix, input.probes);
  };
  const DeviceMatrix by_a = probed(input.matrix);

  // A must be transformed by L from both sides. The device only multiplies and solves from the
  // left, so it applies the step to A, and then again to the adjoint of the result.
  const Transformation step{type == 1 ? l.matrix : l.matrix.adjoint(), /*solves=*/type == 1};
  const DeviceMatrix half = input.matrix.block(a.whole()), whole = stream.allocate(a.rows, a.rows);
  stream.copy(input.matrix, whole);
  step.apply(stream, whole, half);
  step.apply(stream, half.adjoint(), whole);
  const std::array steps{stream.equation(by_a, input.product),
                         step.equation(stream, by_a, probed(half)),
                         step.equation(stream, probed(half.adjoint()), probed(whole))};
  const DeviceMatrix reduced = whole.as_triangle(a.shape.structure, a.shape.lower);
  const DeviceMatrix product = probed(reduced);

  // The factor and the transformation are checked now instead of at the end. If B is not positive
  // definite, the transformed matrix is not finite, and the eigensolver would mistake that for a
  // device fault.
  std::optional<double> factor = 1;
  stream.on_host([&] {
    factor = unit_scale({.largest = largest_terms(stream.read(product).get())}, a.precision);
    results.reduction_verdict = Potrf{b}.check(stream, results.factor);
    if (results.reduction_verdict == Verdict::right)
      results.reduction_verdict = stream.judge(steps);
  });
  if (results.reduction_verdict != Verdict::right || !factor) return results;
  DeviceEigenpairs& pairs = results.pairs =
      DeviceEigenpairs::of(stream, *factor, reduced, input.probes, product, half, ordinary.job());
  if (pairs.values.empty()) return results;
  results.selected = ordinary.select(stream, pairs);
  if (!ordinary.z) return results;

  const Transformation back{type == 3 ? l.matrix : l.matrix.adjoint(), /*solves=*/type != 3};
  const DeviceMatrix before = pairs.wanted_of(pairs.vectors), after = pairs.wanted_of(half);
  back.apply(stream, before, after);
  results.vectors = ordinary.seal_selected(stream, half, results.selected);
  const Equation transformed =
      back.equation(stream, stream.probe_product(before, pairs.probes_of_wanted),
                    stream.probe_product(after, pairs.probes_of_wanted));
  if (ordinary.z->data == a.data) results.matrix = Backup::of(a, stream);
  pairs.probe_vectors(stream);
  pairs.equations.push_back(transformed);
  return results;
}

Verdict GeneralisedEigenproblem::check(Stream& stream, Results& results) const {
  if (results.reduction_verdict != Verdict::right) return results.reduction_verdict;
  return results.pairs.values.empty() ? results.pairs.fallback_verdict
                                      : stream.judge(results.pairs.equations);
}

void GeneralisedEigenproblem::write(Commit& commit, const Results& results) const {
  commit.overwrite_atomically(results.factor.factor, b);
  ordinary.write(commit, {.upload = {},
                          .pairs = results.pairs,
                          .selected = results.selected,
                          .vectors = results.vectors,
                          .matrix = results.matrix});
}

// The eigenvectors of a generalised problem are not unit vectors: L' x has length 1, or inverse(L)
// x for type 3. Their typical length is therefore estimated from the largest diagonal element of
// the Cholesky factor L.
SpectralResult GeneralisedEigenproblem::result() const {
  SpectralResult result = ordinary.result();
  const double factor_size = magnitudes_of(b.diagonal()).largest;
  result.typical_length = type == 3 ? factor_size : 1 / factor_size;
  return result;
}

}  // namespace offblas
