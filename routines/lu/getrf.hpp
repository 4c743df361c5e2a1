#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"
#include "routines/elimination/blocked_factorisation.hpp"

namespace offblas {

struct DeviceLu {
  Probed lu;
  DeviceMatrix pivots;
};

// Uploads a matrix, and factorises it with partial pivoting.
DeviceLu getrf(Stream& stream, const MatrixView& a);

// On the host: makes the swaps of these columns' pivots, or takes them back.
void laswp(const Lapack& lapack, const MatrixView& a, Pivots ipiv, Range swaps, Order order);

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
    Future pivots;
    Equation residual;  // `check` gives it the sources of the rows, which the pivots say.
  };

  std::array<Work, 1> work() const;
  Results run(Stream& stream) const;
  static Results results_of(Stream& stream, const DeviceLu& factors);
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;
  Index by_halves(const Parts& parts) const;

  // Factorises what lies behind the cut. `solve` runs a Problem, and `factorise` the rest.
  Index go_on(const Cut& cut, const Lapack& lapack, auto solve, auto factorise) const;

  MatrixView a;
  Pivots ipiv;
};

}  // namespace offblas
