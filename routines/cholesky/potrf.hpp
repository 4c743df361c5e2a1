#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"
#include "routines/elimination/blocked_factorisation.hpp"

namespace offblas {

// Uploads a Hermitian matrix from whichever triangle the caller stores, and emits its Cholesky
// factorisation. Returns the lower factor L on the device, together with the product of the
// original, whole Hermitian matrix with the random probe vectors that check the result.
Probed potrf(Stream& stream, const MatrixView& a);

// Views a Hermitian matrix, or its Cholesky factor, as a lower triangle. If the caller stores the
// upper triangle, the view is the adjoint of that.
inline MatrixView as_lower(const MatrixView& triangle) {
  return triangle.shape.lower ? triangle : triangle.adjoint();
}

// LAPACK's potrf: the Cholesky factorisation of a positive definite matrix, in place.
struct Potrf {
  static constexpr const char* kHostRoutines = "potrf";

  static Potrf decode(Decoding& call, Flag uplo, Number n, In a, Number lda) {
    return {call.triangle(a, Structure::triangular, uplo, n, lda)};
  }

  struct Results {
    DeviceMatrix l;
    // The factor with its checksums, in the triangle (L or U) that the caller stores.
    Sealed factor;
    // Verifies L * adjoint(L) = A, by multiplying both sides by random probe vectors.
    Equation residual;
  };

  std::array<Work, 1> work() const;

  // Whether the diagonal or a small leading block already shows that the matrix is not positive
  // definite. Such a call stays on the host, whose potrf stops at the first bad pivot, whereas the
  // device would run the whole factorisation first.
  bool is_plainly_unusual(const HostBlas& host) const;

  Results run(Stream& stream) const { return results_of(stream, potrf(stream, a)); }
  // Takes the checksums of a finished factor, and emits the equation that verifies it.
  Results results_of(Stream& stream, const Probed& l) const;
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const { commit.write(results.factor, a); }
  Index finish(const Progress& progress, const HostBlas& host) const;
  // Factorises a matrix that does not fit in device memory as a sequence of smaller calls.
  Index by_halves(const Parts& parts) const;

  // Completes a factorisation whose columns up to `cut` are finished: updates the trailing matrix,
  // and factorises it. The off-diagonal block of the factor is solved for first, unless
  // `has_whole_columns` says that it is finished too. `parts` runs each of these steps.
  Index factorise_trailing(const Cut& cut, bool has_whole_columns, const Parts& parts) const;

  MatrixView a;
};

}  // namespace offblas
