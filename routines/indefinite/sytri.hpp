#pragma once

#include "routines/indefinite/indefinite_factors.hpp"
#include "routines/triangular/trtri.hpp"

namespace offblas {

// LAPACK's sytri and hetri: replace the factors of sytrf by the stored triangle of the matrix's
// inverse. With M = inverse(L), that inverse is P' M' inverse(D) M P.
struct Sytri {
  static constexpr const char* kHostRoutines = "trtri";

  template <Structure kStructure>
  static Sytri decode_as(Decoding& call, Flag uplo, Number n, In a, Number lda, In ipiv,
                         Room /*work*/) {
    return {call.triangle(a, kStructure, uplo, n, lda), call.integers(ipiv)};
  }
  static constexpr auto decode = decode_as<Structure::symmetric>;

  std::array<Work, 2> work() const;
  std::tuple<Trtri, Problem> heavy_parts() const;
  // The host's sytri is made of symv, which is quick while the matrix fits in the caches.
  bool has_blocked_form(const HostBlas& /*host*/) const { return a.rows >= 2048; }
  Composition compose(const Parts& parts) const;

  MatrixView a;
  Integers ipiv;
};

struct Hetri : Sytri {
  static constexpr auto decode = decode_as<Structure::hermitian>;
};

}  // namespace offblas
