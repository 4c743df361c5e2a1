#pragma once

#include "routines/svd/svd.hpp"

namespace offblas {

// LAPACK's gelsd: the minimum-norm least-squares solution of A * X = B, by the SVD of A. Singular
// values of up to `rcond` times the largest count as zero.
struct Gelsd : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;

  struct Results {
    DeviceSvd svd;
    Index rank = 0;
    // Whether a singular value is within rounding error of the `rcond` threshold, in which case the
    // host computes the call.
    bool has_doubtful_rank = false;
    Sealed x{};
    // B times the random probe vectors, from which `check` estimates the magnitude of B.
    Future right_sides{};
    std::vector<Equation> equations{};
  };

  DeviceSvd::Job job() const {
    return {.u_columns = a.cols,
            .has_qr_first = a.rows > a.cols,
            .is_compact = true,
            .is_wide = is_wide};
  }
  std::array<Work, 3> work() const;
  // The operand that must be searched for NaN before a LAPACKE call runs on the device.
  std::array<MatrixView, 1> operands_to_scan_for_nan() const { return {b}; }
  Results run(Stream& stream) const;
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;

  // The caller's matrix, or its transpose if `is_wide`, so that `a` never has more columns than
  // rows.
  MatrixView a;
  bool is_wide;
  MatrixView b;
  // The caller's real array that receives the singular values.
  In s;
  double rcond;
  Integers rank;

 private:
  // Returns the pseudo-inverse of the diagonal matrix of singular values, and sets `results.rank`
  // and `results.has_doubtful_rank`.
  Condensed invert_values(Results& results) const;
};

Gelsd decode_gelsd(Decoding& call, Number m, Number n, Number nrhs, In a, Number lda, In b,
                   Number ldb, In s, List<double> rcond, In rank, Room work, RoomSize lwork,
                   Room iwork);

// The complex gelsd has the parameters of the real one, plus an `rwork` array that offblas ignores.
inline Gelsd decode_complex_gelsd(Decoding& call, Number m, Number n, Number nrhs, In a, Number lda,
                                  In b, Number ldb, In s, List<double> rcond, In rank, Room work,
                                  RoomSize lwork, Room /*rwork*/, Room iwork) {
  return decode_gelsd(call, m, n, nrhs, a, lda, b, ldb, s, rcond, rank, work, lwork, iwork);
}

}  // namespace offblas
