#include "routines/generalised_eigenproblem.hpp"

#include "routines/transformation.hpp"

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
  const Equation upload = stream.unchanged(input);
  const auto probed = [&](const DeviceMatrix& matrix) { return stream.gemv(matrix, input.probes); };
  const auto adjoint = [](const DeviceMatrix& matrix) { return matrix.transposed().conjugate(); };

  // A step from the right is the same one from the left, on the adjoint.
  const Transformation step{type == 1 ? l.matrix : adjoint(l.matrix), /*solves=*/type == 1};
  const DeviceMatrix half = input.matrix.block(a.whole()), whole = stream.allocate(a.rows, a.rows);
  stream.copy(input.matrix, whole);
  step.apply(stream, whole, half);
  step.apply(stream, adjoint(half), whole);
  const std::array steps{step.equation(stream, upload.left, probed(half)),
                         step.equation(stream, probed(adjoint(half)), probed(whole))};
  const DeviceMatrix reduced = whole.as_triangle(a.shape.structure, a.shape.lower);
  const DeviceMatrix product = probed(reduced);

  // What follows takes a matrix that is not finite for a fault, so all this is checked now.
  std::optional<double> factor = 1;
  if (!stream.is_dry()) {
    Verifier& verifier = stream.verifier();
    results.of_reduction =
        first_failure({Potrf{b}.check(verifier, results.factor), verifier.judge(upload),
                       verifier.judge(steps[0]), verifier.judge(steps[1])});
    factor = unit_scale({.largest = verifier.largest_terms(product)}, a.precision);
  }
  if (results.of_reduction != Verdict::right || !factor) return results;
  DeviceEigenpairs& pairs = results.pairs =
      DeviceEigenpairs::of(stream, *factor, reduced, input.probes, product, half, ordinary.job());
  if (pairs.values.empty() || !ordinary.z) return results;

  const Transformation back{type == 3 ? l.matrix : adjoint(l.matrix), /*solves=*/type != 3};
  back.apply(stream, pairs.vectors, half);
  results.vectors = stream.seal(half);
  results.back = back.equation(stream, probed(pairs.vectors), probed(half));
  results.matrix = Backup::of(a, stream);
  pairs.probe_vectors(stream);
  return results;
}

Verdict GeneralisedEigenproblem::check(Verifier& verifier, Results& results) const {
  if (results.of_reduction != Verdict::right) return results.of_reduction;
  if (results.pairs.values.empty()) return results.pairs.without_values;
  return first_failure(
      {results.pairs.judge(verifier), ordinary.z ? verifier.judge(results.back) : Verdict::right});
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
