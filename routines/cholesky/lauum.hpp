#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// LAPACK's lauum: overwrites a lower triangle L with adjoint(L) * L. For an upper triangle U the
// result is U * adjoint(U), which the same code computes by working on the transpose of U.
struct Lauum {
  static constexpr const char* kHostRoutines = "lauum";

  static Lauum decode(Decoding& call, Flag uplo, Number n, In a, Number lda) {
    return {call.triangle(a, Structure::triangular, uplo, n, lda)};
  }

  // The caller's triangle as a lower one: transposed if the caller stores the upper triangle.
  MatrixView lower() const { return a.shape.lower ? a : a.transposed(); }

  std::array<Work, 1> work() const;

  // Keeps a matrix whose diagonal has imaginary parts on the host. LAPACK's lauum ignores those
  // parts in some of its steps but not in others, and the device would not give the same result.
  bool is_plainly_unusual(const HostBlas& host) const;

  CheckedResult run(Stream& stream) const;

  // Computes adjoint(L) * L in `to`, and appends the equation that verifies the product to
  // `earlier`. That equation relies on `l` and on its product with the random probe vectors, so the
  // `earlier` equations must verify both.
  static CheckedResult multiply(Stream& stream, const Probed& l, const DeviceMatrix& to,
                                std::vector<Equation> earlier);

  Verdict check(Stream& stream, CheckedResult& results) const;

  // Writes the product from its first column to its last. The trailing columns of the product
  // depend only on the trailing columns of L, so after a device fault the host can compute the
  // rest.
  void write(Commit& commit, const CheckedResult& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const {
    return finish_with("lauum", progress, host);
  }

  // Calls the host's `routine` (lauum or potri) on the trailing square of the matrix, whose columns
  // the device has not written. Returns LAPACK's `info`.
  Index finish_with(const char* routine, const Progress& progress, const HostBlas& host) const;

  MatrixView a;
};

}  // namespace offblas
