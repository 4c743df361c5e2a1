#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"
#include "routines/elimination/blocked_factorisation.hpp"

namespace offblas {

// Uploads either triangle of a Hermitian matrix, and returns its factor L.
Probed potrf(Stream& stream, const MatrixView& a);

// The lower triangle of the Hermitian matrix, or its factor L, whichever triangle is stored.
inline MatrixView as_lower(const MatrixView& triangle) {
  return triangle.shape.lower ? triangle : triangle.adjoint();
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
  Results results_of(Stream& stream, const Probed& l) const;
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;
  Index by_halves(const Parts& parts) const;

  // Factorises what lies behind the cut. `solve` runs a Problem, and `factorise` the rest.
  Index go_on(const Cut& cut, bool has_whole_columns, auto solve, auto factorise) const;

  MatrixView a;
};

}  // namespace offblas
