#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"
#include "routines/indefinite/block_diagonal.hpp"

namespace offblas {

// The letters of the host's routines for a symmetric or a Hermitian matrix, followed by `rest`.
inline std::string sy_or_he(const MatrixView& a, const char* rest) {
  return (a.shape.structure == Structure::hermitian ? "he" : "sy") + std::string(rest);
}

// LAPACK's sytrf and hetrf: the factorisation of an indefinite matrix with the pivots of Bunch and
// Kaufman, in place. block_diagonal.hpp describes the factors.
struct Sytrf {
  static constexpr ProgramId kOwnProgram = ProgramId::pivoting;
  static constexpr const char* kHostRoutines = "sytrf";

  template <Structure kStructure>
  static Sytrf decode_as(Decoding& call, Flag uplo, Number n, In a, Number lda, In ipiv,
                         Room /*work*/, RoomSize lwork) {
    call.workspace(lwork, 1);
    return {call.triangle(a, kStructure, uplo, n, lda), call.integers(ipiv), lwork};
  }
  static constexpr auto decode = decode_as<Structure::symmetric>;

  struct Results {
    Sealed factors;
    // A host copy of the matrix, which is put back if the device fails while the factors overwrite
    // it.
    std::shared_ptr<Backup> matrix;
    // Nothing if the device's pivots are malformed.
    std::optional<BlockDiagonal> d;
    // The first verifies the upload, and the second P A P' = L D L'.
    std::array<Equation, 2> equations;
  };

  std::array<Work, 1> work() const;
  // With little workspace, the host's sytrf takes narrow blocks or none.
  bool has_blocked_form(const HostBlas& /*host*/) const {
    return a.rows >= 256 && callers_lwork < 16 * a.rows;
  }
  Results run(Stream& stream) const;
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  // The factors are written whole or not at all, so the host either does nothing or does
  // everything.
  Index finish(const Progress& progress, const HostBlas& host) const;

  MatrixView a;
  Integers ipiv;
  Index callers_lwork;
};

struct Hetrf : Sytrf {
  static constexpr const char* kHostRoutines = "hetrf";
  static constexpr auto decode = decode_as<Structure::hermitian>;
};

}  // namespace offblas
