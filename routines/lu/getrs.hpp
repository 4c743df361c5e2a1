#pragma once

#include "routines/elimination/substitution.hpp"
#include "routines/lu/getrf.hpp"

namespace offblas {

// Whether every pivot that the caller has passed names a row of `lu`.
bool has_valid_pivots(const MatrixView& lu, Pivots ipiv);

// LAPACK's getrs: solves op(A) * X = B in place of B, given the LU factors of A in `a` and `ipiv`.
struct Getrs {
  static constexpr const char* kHostRoutines = "getrs laswp";

  static Getrs decode(Decoding& call, Flag trans, Number n, Number nrhs, In a, Number lda, In ipiv,
                      In b, Number ldb) {
    return {call.matrix(a, n, n, lda), call.pivots(ipiv), call.matrix(b, n, nrhs, ldb),
            call.op(trans)};
  }

  // The solve with the factors that `getrf` leaves in the caller's memory.
  static Getrs after(const Getrf& getrf, const MatrixView& b) { return {getrf.a, getrf.ipiv, b}; }

  std::array<Work, 1> work() const { return {substitution_work(a, b)}; }
  Substitutions substitutions() const {
    const auto [lower, upper] = lu_triangles(a, op);
    return {a, {lower, upper}, b, ipiv, /*undoes_swaps=*/op != Op::none};
  }
  bool is_plainly_unusual(const HostBlas&) const { return !has_valid_pivots(a, ipiv); }
  CheckedResult run(Stream& stream) const;
  void write(Commit& commit, const CheckedResult& results) const {
    commit.write(results.result, b);
  }
  // Solves on the host for the right-hand sides that the device has not written.
  Index finish(const Progress& progress, const HostBlas& host) const;

  // For operands that do not fit in device memory: swaps the rows on the host, and runs the two
  // substitutions as separate trsm calls.
  Index by_halves(const Parts& parts) const;

  MatrixView a;
  Pivots ipiv;
  MatrixView b;
  Op op = Op::none;
};

}  // namespace offblas
