#pragma once

#include "routines/qr/geqrf.hpp"

namespace offblas {

// With the QR of a tall matrix G, which is the caller's or its adjoint: the least-squares solution
// of G x = b, or the smallest of adjoint(G) x = b.
struct Gels {
  static constexpr const char* kHostRoutines = "geqrf ormqr gelqf ormlq";

  static Gels decode(Decoding& call, Flag trans, Number m, Number n, Number nrhs, In a, Number lda,
                     In b, Number ldb, In work, Number lwork);

  struct Results {
    Geqrf::Results factors;
    Sealed x;
    Future right_sides, columns_of_r;  // Their probe products, for the sizes of their terms.
    std::vector<Equation> equations;
  };

  std::array<Work, 2> work() const;
  std::array<MatrixView, 1> unscreened() const { return {b}; }
  Results run(Stream& stream) const;
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;

  Geqrf factorisation;
  MatrixView b;
  bool is_least_squares;
  MatrixView a = factorisation.a, workspace = factorisation.workspace;

 private:
  // An LQ is held as the QR of the transpose, whose factors are the conjugates of G's.
  template <class Factor>
  Factor of_g(const Factor& held) const {
    return factorisation.q.is_lq ? held.conjugate() : held;
  }
};

}  // namespace offblas
