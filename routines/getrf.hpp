#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// LU with partial pivoting, in place. Returns the pivots.
DeviceMatrix getrf(Stream& stream, const DeviceMatrix& a);

// The row that each row comes from, after a sequence of swaps.
std::vector<Index> sources_of_rows(Index rows, Index swaps,
                                   const std::function<Index(Index)>& pivot);

struct Getrf {
  static constexpr const char* kHostRoutines = "getrf laswp";

  static Getrf decode(Decoding& call, Number m, Number n, In a, Number lda, In ipiv) {
    return {call.matrix(a, m, n, lda), call.pivots(ipiv)};
  }

  struct Results {
    Sealed lu;
    DeviceMatrix pivots;
    Equation residual;
    std::vector<Index> sources{};  // Of the rows. `check` finds them.
    MatrixView checked_pivots{};   // On the host.
  };

  std::array<Work, 1> work() const;
  Results run(Stream& stream) const;
  static Results results_of(Stream& stream, const Probed& lu, const DeviceMatrix& pivots);
  Verdict check(Verifier& verifier, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;

  MatrixView a;
  Pivots ipiv;
};

}  // namespace offblas
