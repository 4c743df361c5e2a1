#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// LAPACK's trtri: inverts a triangular matrix in place. The device always inverts a lower triangle,
// so an upper one is handled as its transpose.
struct Trtri {
  static constexpr const char* kHostRoutines = "trtri";

  static Trtri decode(Decoding& call, Flag uplo, Flag diag, Number n, In a, Number lda) {
    const Structure structure =
        call.is_unit(diag) ? Structure::unit_triangular : Structure::triangular;
    return {call.triangle(a, structure, uplo, n, lda)};
  }

  // The caller's triangle as a lower one: transposed if the caller stores the upper triangle.
  MatrixView lower() const { return a.shape.lower ? a : a.transposed(); }

  // Inverting a triangle takes a third of the flops of a trsm with a square right-hand side.
  std::array<Work, 1> work() const {
    Work all = work_of(in_place(Operation::triangular_solve, 1, a, a.as_general()));
    all.flops /= 3;
    all.bytes = 2 * a.stored_bytes();
    return {all};
  }

  // A singular triangle needs no test of its own: a zero on the diagonal puts Inf or NaN into the
  // inverse, and the check of the result then hands the call to the host.
  CheckedResult run(Stream& stream) const {
    const Probed l = stream.upload(lower());
    const Probed inverse = invert(stream, l);
    return {stream.seal(a.shape.lower ? inverse.matrix : inverse.matrix.transposed()),
            {stream.unchanged(l),
             is_inverse(stream, l, inverse, stream.probe_product(inverse.matrix, inverse.probes))}};
  }

  // Inverts `l` by solving L * X = I. The result keeps the identity's random probe vectors and its
  // product with them, which `is_inverse` needs.
  static Probed invert(Stream& stream, const Probed& l) {
    Probed inverse = stream.identity(l.matrix.rows);
    stream.trsm(l.matrix, inverse.matrix, /*is_x_lower=*/true);
    inverse.matrix.shape = l.matrix.shape;
    return inverse;
  }

  // The equation that verifies an inverse X: L * (X * x) = x for the random probe vectors x.
  // `product` is X * x.
  static Equation is_inverse(Stream& stream, const Probed& l, const Probed& inverse,
                             const DeviceMatrix& product) {
    return stream.equation(stream.probe_product(l.matrix, product), inverse.product);
  }

  // Writes the inverse starting from its longest column. The unwritten part is then always a
  // smaller triangle on the diagonal, which the host can invert by itself after a device fault.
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
