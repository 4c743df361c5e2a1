#pragma once

#include "offload/device_blas/composition/composed_routine.hpp"
#include "routines/cholesky/potrf.hpp"
#include "routines/linpack/linpack.hpp"

namespace offblas {

// LINPACK's dpofa: the Cholesky factorisation of the upper triangle, in place.
struct Dpofa {
  static constexpr const char* kHostRoutines = kLapackForLinpack;

  static Dpofa decode(Decoding& call, In a, LeadingDimension lda, Number n) {
    return {call.matrix(a, n, n, lda).as_triangle(Structure::triangular, /*lower=*/false)};
  }

  std::array<Work, 1> work() const { return Potrf{a}.work(); }
  std::tuple<Potrf> heavy_parts() const { return {Potrf{a}}; }
  bool has_blocked_form(const HostBlas& /*host*/) const { return a.rows >= 256; }

  // A failed dpofa leaves the columns behind its bad pivot untouched, which a failed potrf does
  // not. So potrf works on a copy, and the host's dpofa gets every matrix that may not be definite.
  Composition compose(const Parts& parts) const {
    const ScratchMatrix factor(a);
    copy_stored(parts.host, a, factor);
    if (run_part(parts, Potrf{factor}) != 0 || has_doubtful_pivot(factor))
      return {.declined = Reason::unusual_matrix};
    copy_stored(parts.host, factor, a);
    return {};
  }

  MatrixView a;

 private:
  // R's dpofa refuses a pivot that is below 1e-14 times the matrix's diagonal element.
  bool has_doubtful_pivot(const MatrixView& factor) const {
    const double least = 1e-14 + 2 * rounding_noise(a.precision, a.rows);
    for (Index i = 0; i < a.rows; ++i) {
      const double root = get<double>(factor, i, i);
      if (!std::isgreater(root * root, least * get<double>(a, i, i))) return true;
    }
    return false;
  }
};

}  // namespace offblas
