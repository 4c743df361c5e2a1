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

  // A step from the right is the same one from the left, on the adjoint.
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

  // What follows takes a matrix that is not finite for a fault, so all this is checked now.
  std::optional<double> factor = 1;
  stream.on_host([&] {
    factor = unit_scale({.largest = largest_terms(stream.read(product).get())}, a.precision);
    results.of_reduction = Potrf{b}.check(stream, results.factor);
    if (results.of_reduction == Verdict::right) results.of_reduction = stream.judge(steps);
  });
  if (results.of_reduction != Verdict::right || !factor) return results;
  DeviceEigenpairs& pairs = results.pairs =
      DeviceEigenpairs::of(stream, *factor, reduced, input.probes, product, half, ordinary.job());
  if (pairs.values.empty() || !ordinary.z) return results;

  const Transformation back{type == 3 ? l.matrix : l.matrix.adjoint(), /*solves=*/type != 3};
  back.apply(stream, pairs.vectors, half);
  results.vectors = stream.seal(half);
  const Equation transformed = back.equation(stream, probed(pairs.vectors), probed(half));
  results.matrix = Backup::of(a, stream);
  pairs.probe_vectors(stream);
  pairs.equations.push_back(transformed);
  return results;
}

Verdict GeneralisedEigenproblem::check(Stream& stream, Results& results) const {
  if (results.of_reduction != Verdict::right) return results.of_reduction;
  return results.pairs.values.empty() ? results.pairs.without_values
                                      : stream.judge(results.pairs.equations);
}

void GeneralisedEigenproblem::write(Commit& commit, const Results& results) const {
  commit.overwrite_atomically(results.factor.factor, b);
  ordinary.write(commit, {{}, results.pairs, {0, a.rows}, results.vectors, results.matrix});
}

// The vectors have length 1 after a product with the factor of B, or for the third type with its
// inverse.
SpectralResult GeneralisedEigenproblem::result() const {
  SpectralResult result = ordinary.result();
  const double of_factor = magnitudes_of(b.diagonal()).largest;
  result.typical_length = type == 3 ? of_factor : 1 / of_factor;
  return result;
}

}  // namespace offblas
