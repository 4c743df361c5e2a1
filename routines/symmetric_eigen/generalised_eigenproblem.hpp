#pragma once

#include "routines/cholesky/potrf.hpp"
#include "routines/symmetric_eigen/eigenproblem.hpp"

namespace offblas {

// LAPACK's sygv, sygvd and sygvx, and their Hermitian forms. They solve A x = w B x (type 1), A B x
// = w x (type 2) or B A x = w x (type 3), where B is positive definite. With the Cholesky
// factorisation B = L L', type 1 becomes the ordinary eigenproblem of inverse(L) A inverse(L'), and
// the other two become that of L' A L.
struct GeneralisedEigenproblem : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;
  static constexpr const char* kHostRoutines = "potrf real_steqr";

  struct Results {
    Potrf::Results factor;
    // The outcome of checking the Cholesky factor and the transformation to an ordinary
    // eigenproblem.
    Verdict reduction_verdict = Verdict::right;
    DeviceEigenpairs pairs{};
    // The positions, in ascending order, of the eigenvalues that the caller gets.
    Range selected{};
    Sealed vectors{};
    // A host copy of A, which is put back if the device fails while the eigenvectors overwrite A.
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

  // The arguments that the call shares with an ordinary eigenproblem, with A as the matrix.
  Eigenproblem ordinary;
  // The stored triangle of B, which is overwritten with its Cholesky factor.
  MatrixView b;
  // LAPACK's `itype`: 1, 2 or 3.
  Index type;
  MatrixView a = ordinary.a;
};

}  // namespace offblas
