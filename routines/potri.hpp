#pragma once

#include "routines/lauum.hpp"

namespace offblas {

// The inverse of a matrix from its Cholesky factor: trtri, and then lauum.
struct Potri : Lauum {
  static constexpr const char* kHostRoutines = "potri";

  static Potri decode(Decoding& call, Flag uplo, Number n, In a, Number lda) {
    return {Lauum::decode(call, uplo, n, a, lda)};
  }

  struct Results {
    Lauum::Results product;
    Equation factor;
  };

  std::array<Work, 1> work() const {
    Work all = Lauum::work()[0];
    all.family = Family::trsm;
    all.flops *= 2;
    return {all};
  }

  Results run(Stream& stream) const {
    const Probed l = stream.upload(lower()), identity = stream.identity(a.rows);
    stream.trsm(l.matrix, identity.matrix, /*is_x_lower=*/true);
    const DeviceMatrix x = identity.matrix.as_triangle(Structure::triangular, true);
    const Probed inverse{x, identity.probes, {stream.gemv(x, identity.probes)}};
    const Equation inverted =
        stream.equation(stream.gemv(l.matrix, inverse.product.on_device), identity.product);
    // The factor is needed no longer, so the product takes its place.
    Results results{.product = {}, .factor = stream.unchanged(l)};
    results.product = multiply(stream, inverse, l.matrix);
    results.product.triangle = inverted;
    return results;
  }

  // A zero on the diagonal leaves the inverse not finite, so the host reports it.
  Verdict check(Verifier& verifier, Results& results) const {
    return first_failure({verifier.judge(results.factor), Lauum::check(verifier, results.product)});
  }

  void write(Commit& commit, const Results& results) const {
    Lauum::write(commit, results.product);
  }

  // The last columns of the inverse are the inverse that the last of the factor give.
  Index finish(const Progress& progress, const HostBlas& host) const {
    return finish_with("potri", progress, host);
  }
};

}  // namespace offblas
