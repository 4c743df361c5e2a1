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

  MatrixView lower() const { return a.shape.lower ? a : a.transposed(); }

  std::array<Work, 1> work() const;

  // LAPACK takes a complex diagonal for a real one in some of its steps, but not in all.
  bool is_plainly_unusual(const HostBlas& host) const;

  CheckedResult run(Stream& stream) const;

  // Forms the product in `to`. The `earlier` equations must vouch for `l` and its probe product.
  static CheckedResult multiply(Stream& stream, const Probed& l, const DeviceMatrix& to,
                                std::vector<Equation> earlier);

  Verdict check(Stream& stream, CheckedResult& results) const;

  // The last columns of the product need only the last of L, so the host can go on with those.
  void write(Commit& commit, const CheckedResult& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const {
    return finish_with("lauum", progress, host);
  }
  Index finish_with(const char* routine, const Progress& progress, const HostBlas& host) const;

  MatrixView a;
};

}  // namespace offblas
