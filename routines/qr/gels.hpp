#pragma once

#include "routines/qr/geqrf.hpp"

namespace offblas {

// LAPACK's gels, which solves a linear system of full rank with the QR factorisation of a tall
// matrix G. G is the caller's matrix, or its adjoint if the caller's is wide. The result is either
// the least-squares solution of G * x = b, or the minimum-norm solution of adjoint(G) * x = b.
struct Gels {
  static constexpr const char* kHostRoutines = "geqrf ormqr gelqf ormlq";

  static Gels decode(Decoding& call, Flag trans, Number m, Number n, Number nrhs, In a, Number lda,
                     In b, Number ldb, In work, Number lwork);

  struct Results {
    Geqrf::Results factors;
    Sealed x;
    // B and transpose(R), each multiplied by random probe vectors. `check` uses these two products
    // as estimates of the norms of the rows of B and of the columns of R.
    Future right_sides, columns_of_r;
    std::vector<Equation> equations;
  };

  std::array<Work, 2> work() const;
  // The operand that must be searched for NaN before a LAPACKE call runs on the device.
  std::array<MatrixView, 1> operands_to_scan_for_nan() const { return {b}; }
  Results run(Stream& stream) const;
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;

  Geqrf factorisation;
  MatrixView b;
  // True for the least-squares problem, and false for the minimum-norm problem.
  bool is_least_squares;
  MatrixView a = factorisation.a, workspace = factorisation.workspace;

 private:
  // Turns a factor as Geqrf holds it into a factor of G. Geqrf holds the LQ of a wide matrix as the
  // QR of its transpose, but G is the conjugate transpose, so in that case the factor is
  // conjugated.
  template <class Factor>
  Factor conjugated_if_lq(const Factor& held) const {
    return factorisation.q.is_lq ? held.conjugate() : held;
  }
};

}  // namespace offblas
