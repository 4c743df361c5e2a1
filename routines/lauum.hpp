#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// adjoint(L) * L, in place. U * adjoint(U) is the same of the transposes.
struct Lauum {
  static constexpr const char* kHostRoutines = "lauum";

  static Lauum decode(Decoding& call, Flag uplo, Number n, In a, Number lda) {
    return {call.triangle(a, Structure::triangular, uplo, n, lda)};
  }

  struct Results {
    Sealed product;
    Equation triangle, residual;
  };

  MatrixView lower() const { return a.shape.lower ? a : a.transposed(); }

  std::array<Work, 1> work() const;

  // LAPACK takes a complex diagonal for a real one in some of its steps, but not in all.
  bool is_plainly_unusual(const HostBlas& host) const;

  Results run(Stream& stream) const;

  // It leaves `triangle` to the caller: the equation that vouches for `l` and its probe product.
  static Results multiply(Stream& stream, const Probed& l, const DeviceMatrix& to);

  Verdict check(Verifier& verifier, Results& results) const;

  // The last columns of the product need only the last of L, so the host can go on with those.
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const {
    return finish_with("lauum", progress, host);
  }
  Index finish_with(const char* routine, const Progress& progress, const HostBlas& host) const;

  MatrixView a;
};

}  // namespace offblas
