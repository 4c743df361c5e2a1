#pragma once

#include "routines/cholesky/lauum.hpp"
#include "routines/triangular/trtri.hpp"

namespace offblas {

// LAPACK's potri: inverts a positive definite matrix, given its Cholesky factor L. The device
// inverts L as in trtri, and then forms adjoint(inverse(L)) * inverse(L) as in lauum.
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

  // A singular factor needs no test of its own: a zero on the diagonal puts Inf or NaN into the
  // inverse, and the check of the result then hands the call to the host.
  CheckedResult run(Stream& stream) const {
    const Probed l = stream.upload(lower());
    const Probed inverse = Trtri::invert(stream, l);
    const DeviceMatrix product = stream.probe_product(inverse.matrix, inverse.probes);
    // The two equations below are the last steps to read the factor, so the result can overwrite
    // the factor's device memory.
    return multiply(stream, {inverse.matrix, inverse.probes, {product}}, l.matrix,
                    {stream.unchanged(l), Trtri::is_inverse(stream, l, inverse, product)});
  }

  // After a device fault, the host's potri computes the unwritten columns. That works because the
  // trailing square of the inverse depends only on the trailing square of the factor.
  Index finish(const Progress& progress, const HostBlas& host) const {
    return finish_with("potri", progress, host);
  }
};

}  // namespace offblas
