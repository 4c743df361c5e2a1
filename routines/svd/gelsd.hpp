#pragma once

#include "routines/svd/svd.hpp"

namespace offblas {

// The least-squares solution of least norm, by the SVD. Singular values up to `rcond` times the
// largest count as zero.
struct Gelsd : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;

  struct Results {
    DeviceSvd svd;
    Index rank = 0;
    bool has_doubtful_rank = false;
    Sealed x{};
    Future right_sides{};  // Their probe product, for the sizes of their terms.
    std::vector<Equation> equations{};
  };

  DeviceSvd::Job job() const {
    return {.u_columns = a.cols,
            .has_qr_first = a.rows > a.cols,
            .is_compact = true,
            .is_wide = is_wide};
  }
  std::array<Work, 3> work() const;
  std::array<MatrixView, 1> unscreened() const { return {b}; }
  Results run(Stream& stream) const;
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;

  MatrixView a;  // Tall: the caller's, or its transpose if that `is_wide`.
  bool is_wide;
  MatrixView b;
  void* s;  // Reals.
  double rcond;
  Integers rank;

 private:
  // The diagonal of the pseudo-inverse. It also finds the rank.
  Condensed invert_values(Results& results) const;
};

Gelsd decode_gelsd(Decoding& call, Number m, Number n, Number nrhs, In a, Number lda, In b,
                   Number ldb, In s, List<double> rcond, In rank, Room work, RoomSize lwork,
                   Room iwork);
Gelsd decode_complex_gelsd(Decoding& call, Number m, Number n, Number nrhs, In a, Number lda, In b,
                           Number ldb, In s, List<double> rcond, In rank, Room work, RoomSize lwork,
                           Room rwork, Room iwork);

}  // namespace offblas
