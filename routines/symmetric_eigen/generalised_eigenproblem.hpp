#pragma once

#include "routines/cholesky/potrf.hpp"
#include "routines/symmetric_eigen/eigenproblem.hpp"

namespace offblas {

// A x = w B x, A B x = w x or B A x = w x, where B is positive definite. With B = L L', each is an
// ordinary problem, of inverse(L) A inverse(L') or of L' A L.
struct GeneralisedEigenproblem : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;
  static constexpr const char* kHostRoutines = "potrf real_steqr";

  struct Results {
    Potrf::Results factor;
    Verdict of_reduction = Verdict::right;
    DeviceEigenpairs pairs{};
    Sealed vectors{};
    std::shared_ptr<Backup> matrix{};
  };

  std::array<Work, 4> work() const;
  bool is_plainly_unusual(const HostBlas& host) const { return Potrf{b}.is_plainly_unusual(host); }
  Results run(Stream& stream) const;
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;

  void use_host(const Lapack& lapack) { ordinary.use_host(lapack); }
  bool has_vectors() const { return ordinary.has_vectors(); }
  SpectralResult result() const;

  Eigenproblem ordinary;  // With A in place of its matrix.
  MatrixView b;           // A triangle, which becomes the factor.
  Index type;             // As LAPACK numbers the three, from 1.
  MatrixView a = ordinary.a;
};

}  // namespace offblas
