#pragma once

#include "routines/cholesky/lauum.hpp"
#include "routines/triangular/trtri.hpp"

namespace offblas {

// The inverse of a matrix from its Cholesky factor: trtri, and then lauum.
struct Potri : Lauum {
  static constexpr const char* kHostRoutines = "potri";

  static Potri decode(Decoding& call, Flag uplo, Number n, In a, Number lda) {
    return {Lauum::decode(call, uplo, n, a, lda)};
  }

  std::array<Work, 1> work() const {
    Work all = Lauum::work()[0];
    all.family = Family::trsm;
    all.flops *= 2;
    return {all};
  }

  // A zero on the diagonal leaves the inverse not finite, so the check hands the call to the host.
  CheckedResult run(Stream& stream) const {
    const Probed l = stream.upload(lower());
    const Probed inverse = Trtri::invert(stream, l);
    const DeviceMatrix product = stream.probe_product(inverse.matrix, inverse.probes);
    // Once these equations have been taken the factor is needed no longer, so the result replaces
    // it.
    return multiply(stream, {inverse.matrix, inverse.probes, {product}}, l.matrix,
                    {stream.unchanged(l), Trtri::is_inverse(stream, l, inverse, product)});
  }

  // The last columns of the inverse are the inverse that the last of the factor give.
  Index finish(const Progress& progress, const HostBlas& host) const {
    return finish_with("potri", progress, host);
  }
};

}  // namespace offblas
