#pragma once

#include "routines/qr/scratch_qr.hpp"

namespace offblas {

// geqrt and gemqrt keep the Householder vectors V as geqrf does. In place of tau they keep an upper
// triangle T for each block of `nb` reflectors, such that the block's product is I - V T V'. The
// triangles lie side by side in a matrix of `nb` rows, and tau is on their diagonals.

// LAPACK's geqrt, behind Julia's `qr`: a geqrf, after which the host forms the triangles.
struct Geqrt {
  static constexpr const char* kHostRoutines = "geqrf ormqr lauum trtri";

  static Geqrt decode(Decoding& call, Number m, Number n, Choice nb, In a, Number lda, In t,
                      Number ldt, Room /*work*/) {
    const Number length = m < n ? m : n;
    call.require(nb >= 1 && (nb <= length || length == 0), nb.position);
    return {call.matrix(a, m, n, lda), call.matrix(t, nb, length, ldt)};
  }

  std::array<Work, 1> work() const { return ScratchQr::priced_factorisation(a).work(); }
  std::tuple<Geqrf> heavy_parts() const { return {ScratchQr::priced_factorisation(a)}; }
  Composition compose(const Parts& parts) const;

  MatrixView a, t;
};

// LAPACK's gemqrt: an ormqr with the tau from the triangles' diagonals.
struct Gemqrt {
  static constexpr const char* kHostRoutines = "ormqr";

  static Gemqrt decode(Decoding& call, Flag side, Flag trans, Number m, Number n, Number k,
                       Choice nb, In v, Number ldv, In t, Number ldt, In c, Number ldc,
                       Room /*work*/) {
    const bool is_left = call.is_left(side);
    const Number order = is_left ? m : n;
    call.require(k <= order, k.position);
    call.require(nb >= 1 && (nb <= k || k == 0), nb.position);
    const MatrixView no_tau = placeholder(call.precision(), k, 1);
    return {Ormqr::of({call.matrix(v, order, k, ldv), no_tau}, is_left, call.is_adjoint(trans),
                      call.matrix(c, m, n, ldc), no_tau),
            call.matrix(t, nb, k, ldt)};
  }

  std::array<Work, 1> work() const { return product.work(); }
  std::tuple<Ormqr> heavy_parts() const { return {product}; }
  Composition compose(const Parts& parts) const;

  Ormqr product;  // Without its tau and its workspace.
  MatrixView t;
  MatrixView c = product.c;
};

}  // namespace offblas
