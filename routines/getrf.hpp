#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// LU with partial pivoting, in place. Returns the pivots.
DeviceMatrix getrf(Stream& stream, const DeviceMatrix& a);

struct Getrf {
  static constexpr const char* kHostRoutines = "getrf laswp";

  static Getrf decode(Decoding& call, Number m, Number n, In a, Number lda, In ipiv) {
    return {call.matrix(a, m, n, lda), call.pivots(ipiv)};
  }

  struct Results {
    DeviceMatrix lu, pivots;
    MatrixView checked_pivots{};  // On the host.
  };

  std::array<Work, 1> work() const;
  Results run(Stream& stream) const;
  Verdict check(Verifier& verifier, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;

  MatrixView a;
  Pivots ipiv;
};

}  // namespace offblas
