#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"
#include "routines/elimination/blocked_factorisation.hpp"

namespace offblas {

// An LU factorisation in device memory: L and U in one matrix, and a row of pivots.
struct DeviceLu {
  Probed lu;
  DeviceMatrix pivots;
};

// Emits the steps that upload a matrix and factorise it with partial pivoting.
DeviceLu getrf(Stream& stream, const MatrixView& a);

// Swaps rows of `a` on the host, as LAPACK's laswp does, for the pivots `ipiv[i]` with i in
// `swaps`. Order::backward applies the swaps in reverse, which undoes them.
void laswp(const Lapack& lapack, const MatrixView& a, Pivots ipiv, Range swaps, Order order);

// Converts pivots into a permutation. After row i has been swapped with row `pivot(i)` for each i
// below `swaps`, element r of the result is the original index of the row that is now row r.
std::vector<Index> sources_of_rows(Index rows, Index swaps,
                                   const std::function<Index(Index)>& pivot);

// LAPACK's getrf: the LU factorisation with partial pivoting, in place.
struct Getrf {
  static constexpr const char* kHostRoutines = "getrf laswp";

  static Getrf decode(Decoding& call, Number m, Number n, In a, Number lda, In ipiv) {
    return {call.matrix(a, m, n, lda), call.pivots(ipiv)};
  }

  struct Results {
    Sealed lu;
    Future pivots;
    // Verifies L * U = P * A on random probe vectors. The permutation P is known only when the
    // pivots have been downloaded, so `check` fills in the equation's `row_sources`.
    Equation residual;
  };

  std::array<Work, 1> work() const;
  Results run(Stream& stream) const { return results_of(stream, getrf(stream, a)); }
  // Takes the checksums of finished factors, and emits the equation that verifies them.
  static Results results_of(Stream& stream, const DeviceLu& factors);
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;
  // Factorises a matrix that does not fit in device memory as a sequence of smaller calls.
  Index by_halves(const Parts& parts) const;

  // Completes a factorisation whose columns up to `cut` are finished: swaps and updates the
  // trailing columns, factorises the trailing matrix, and applies its pivots to the finished
  // columns. `parts` runs each step other than the swaps.
  Index factorise_trailing(const Cut& cut, const Parts& parts) const;

  MatrixView a;
  Pivots ipiv;
};

}  // namespace offblas
