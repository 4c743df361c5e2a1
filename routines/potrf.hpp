#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// Cholesky of a lower triangle, in place.
void potrf(Stream& stream, const DeviceMatrix& a);

// The lower triangle of the Hermitian matrix, or its factor L, whichever triangle is stored.
inline MatrixView as_lower(const MatrixView& triangle) {
  return triangle.shape.lower ? triangle : triangle.transposed().conjugate();
}

struct Potrf {
  static constexpr const char* kHostRoutines = "potrf";

  static Potrf decode(Decoding& call, Flag uplo, Number n, In a, Number lda) {
    return {call.triangle(a, Structure::triangular, uplo, n, lda)};
  }

  struct Results {
    DeviceMatrix l;
    Sealed factor;  // As the caller stores it.
    Equation residual;
  };

  std::array<Work, 1> work() const;

  // Whether the diagonal or a small leading block shows that it must fail. The host then stops at
  // once, where the device would first do all its work.
  bool is_plainly_unusual(const HostBlas& host) const;

  Results run(Stream& stream) const;
  Probed upload(Stream& stream) const;
  Results results_of(Stream& stream, const Probed& l) const;
  Verdict check(Verifier& verifier, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;

  MatrixView a;
};

}  // namespace offblas
