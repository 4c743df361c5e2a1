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

  MatrixView lower() const { return a.shape.lower ? a : a.transposed(); }

  std::array<Work, 1> work() const {
    Work all = work_of(in_place(Operation::triangular_solve, 1, a, a.as_general()));
    all.flops /= 3;
    all.bytes = 2 * a.stored_bytes();
    return {all};
  }

  // A zero on the diagonal leaves the inverse not finite, so the check hands the call to the host.
  CheckedResult run(Stream& stream) const {
    const Probed l = stream.upload(lower());
    const Probed inverse = invert(stream, l);
    return {stream.seal(a.shape.lower ? inverse.matrix : inverse.matrix.transposed()),
            {stream.unchanged(l),
             is_inverse(stream, l, inverse, stream.probe_product(inverse.matrix, inverse.probes))}};
  }

  // Solves with the triangle for an identity, whose probes and product the result keeps.
  static Probed invert(Stream& stream, const Probed& l) {
    Probed inverse = stream.identity(l.matrix.rows);
    stream.trsm(l.matrix, inverse.matrix, /*is_x_lower=*/true);
    inverse.matrix.shape = l.matrix.shape;
    return inverse;
  }

  // The triangle times its inverse's probe product gives back the probes.
  static Equation is_inverse(Stream& stream, const Probed& l, const Probed& inverse,
                             const DeviceMatrix& product) {
    return stream.equation(stream.probe_product(l.matrix, product), inverse.product);
  }

  // The longest columns go first. What is left is then a smaller triangle, with its own inverse.
  void write(Commit& commit, const CheckedResult& results) const {
    commit.write(results.result, a, a.shape.lower ? Order::forward : Order::backward);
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
