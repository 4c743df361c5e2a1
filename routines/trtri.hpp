#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// The inverse of a triangle, in place. An upper one is inverted as its transpose.
struct Trtri {
  static constexpr const char* kHostRoutines = "trtri";

  static Trtri decode(Decoding& call, Flag uplo, Flag diag, Number n, In a, Number lda) {
    const Structure structure =
        call.is_unit(diag) ? Structure::unit_triangular : Structure::triangular;
    return {call.triangle(a, structure, uplo, n, lda)};
  }

  struct Results {
    Sealed x;
    Equation triangle, residual;
  };

  MatrixView lower() const { return a.shape.lower ? a : a.transposed(); }

  std::array<Work, 1> work() const {
    Work all = work_of(in_place(Operation::triangular_solve, 1, a, a.as_general()));
    all.flops /= 3;
    all.bytes = 2 * a.stored_bytes();
    return {all};
  }

  Results run(Stream& stream) const {
    const Probed l = stream.upload(lower()), identity = stream.identity(a.rows);
    stream.trsm(l.matrix, identity.matrix, /*is_x_lower=*/true);
    const DeviceMatrix x = identity.matrix.as_triangle(a.shape.structure, true);
    return {
        stream.seal(a.shape.lower ? x : x.transposed()), stream.unchanged(l),
        stream.equation(stream.gemv(l.matrix, stream.gemv(x, identity.probes)), identity.product)};
  }

  // A zero on the diagonal leaves the inverse not finite, so the host reports it.
  Verdict check(Verifier& verifier, Results& results) const {
    return first_failure({verifier.judge(results.triangle), verifier.judge(results.residual)});
  }

  // The longest columns go first. What is left is then a smaller triangle, with its own inverse.
  void write(Commit& commit, const Results& results) const {
    commit.write(results.x, a, a.shape.lower ? Order::forward : Order::backward);
  }

  Index finish(const Progress& progress, const HostBlas& host) const {
    const Index done = progress.columns[0];
    const Range rest = a.shape.lower ? Range{done, a.rows} : Range{0, a.rows - done};
    if (rest.is_empty()) return 0;
    const char diag = a.shape.structure == Structure::unit_triangular ? 'U' : 'N';
    return host.lapack.call("trtri", uplo_of(a), diag, rest.size(), a.block({rest, rest}));
  }

  MatrixView a;
};

}  // namespace offblas
