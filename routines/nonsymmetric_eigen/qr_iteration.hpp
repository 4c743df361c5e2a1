#pragma once

#include "offload/device_blas/lapack_routine.hpp"

namespace offblas {

// Computes the Schur form H = U * T * adjoint(U) of an upper Hessenberg matrix by the multishift QR
// iteration. The device makes the sweeps, and the host deflates between them. It runs only as a
// part of composed routines, on column-major matrices.
struct QrIteration {
  static constexpr ProgramId kOwnProgram = ProgramId::schur;
  static constexpr const char* kHostRoutines = "fortran_hseqr fortran_laqr2 fortran_lahqr";

  struct Results {
    // These are empty if the data needs the host, or the iteration has not converged.
    std::vector<Equation> equations{};
    Sealed t{}, u{};
    Future band{};  // The three diagonals of T, whose blocks must have LAPACK's standard form.
  };

  std::array<Work, 1> work() const;
  Results run(Stream& stream) const;
  static Verdict check(Stream& stream, Results& results);
  void write(Commit& commit, const Results& results) const;
  // Returns hseqr's `info`, which is positive if the host's iteration does not converge either.
  Index finish(const Progress& progress, const HostBlas& host) const;

  // The matrix H, with the shape kHessenberg. It is only read, so the host can always start over.
  MatrixView a;
  // Receives T, with the same shape. Without `u`, only its diagonal blocks need be right.
  MatrixView t = a;
  std::optional<MatrixView> u{};
  // For the host's routine: one column, at least three times as long as the matrix's order.
  MatrixView workspace{};
  const Lapack* lapack = nullptr;
};

}  // namespace offblas
