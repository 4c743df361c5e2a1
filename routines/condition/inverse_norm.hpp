#pragma once

#include "routines/indefinite/indefinite_factors.hpp"

namespace offblas {

// Estimates the 1-norm of the inverse of a factorised matrix, which is the heavy part of every
// condition estimator. The host's lacn2 leads the search, so the estimate is LAPACK's, to rounding.
// It asks for about five solves with the matrix or its adjoint. The device keeps the factors for
// all of them.
struct InverseNorm {
  static constexpr ProgramId kOwnProgram = ProgramId::resident;
  static constexpr const char* kHostRoutines = "fortran_lacn2";

  // How the matrix is made of the triangles in `a`.
  enum class Form { triangle, lu, cholesky, indefinite };

  struct Results {
    // Each solve is verified by its residual, and the last equation verifies the factors.
    std::vector<Equation> equations;
    double estimate;
  };

  std::array<Work, 1> work() const;
  Results run(Stream& stream) const;
  static Verdict check(Stream& stream, Results& results);
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;

  // The stored factors: a triangle, or both triangles of an LU.
  MatrixView a;
  Form form;
  // Whether to estimate the infinity norm, which is the 1-norm of the adjoint.
  bool is_infinity_norm = false;

  // The remaining members are needed only to run the estimate, and not to price it.
  const IndefiniteFactors* indefinite = nullptr;  // For Form::indefinite, whose `a` is its L.
  const Lapack* lapack = nullptr;
  // kScratchColumns columns with as many rows as `a`.
  MatrixView scratch{};
  // Receives the estimate. It is not finite if a solve has overflowed or divided by zero.
  double* estimate = nullptr;

  static constexpr Index kScratchColumns = 5;
  // From this order on, `finish` is faster than the host's own estimator.
  static constexpr Index kSmallestBlockedOrder = 2048;
};

}  // namespace offblas
