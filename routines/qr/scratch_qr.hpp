#pragma once

#include "offload/device_blas/composition/composed_routine.hpp"
#include "routines/qr/geqrf.hpp"
#include "routines/qr/ormqr.hpp"

namespace offblas {

// A working copy of a matrix in which a composed routine computes or applies a Householder QR
// factorisation, in LAPACK's storage. Like a ScratchMatrix, an object must live on the stack.
class ScratchQr {
 public:
  // Makes room for a matrix of the size of `like`, and for applying its reflectors to at most
  // `most_sides` right-hand sides. Throws std::bad_alloc.
  ScratchQr(const Parts& parts, const MatrixView& like, Index most_sides)
      : matrix(like.precision, like.rows, like.cols),
        tau(like.precision, std::min(like.rows, like.cols), 1),
        workspace(like.precision, 64 * (std::max(like.cols, most_sides) + 65), 1),
        parts_(parts) {}

  // Factorises the columns `cols`, and applies their reflectors to all later columns. The earlier
  // columns must be finished.
  void factorise(Range cols) const {
    // Once the columns reach the last row, geqrf itself updates those that follow.
    if (cols.end >= tau.rows) cols.end = matrix.cols;
    const Range rows{cols.begin, matrix.rows}, reflected = cols.within({0, tau.rows});
    if (reflected.is_empty()) return;
    const HostReflectors q = reflectors().part(reflected);
    run_part(parts_, Geqrf{matrix.block({rows, cols}), q, workspace});
    if (cols.end == matrix.cols) return;
    run_part(parts_, Ormqr{q, /*is_adjoint=*/true, /*is_conjugate=*/false,
                           matrix.block({rows, {cols.end, matrix.cols}}), workspace});
  }

  // Computes c = Q * c or c = adjoint(Q) * c, where Q is the product of the first `count`
  // reflectors.
  void reflect(Index count, bool is_adjoint, const MatrixView& c) const {
    if (count == 0 || c.cols == 0) return;
    run_part(parts_, Ormqr{reflectors().part({0, count}), is_adjoint, /*is_conjugate=*/false, c,
                           workspace});
  }

  // Overwrites the first `order` rows of c with inverse(R) times those rows, where R is the leading
  // triangle of that order.
  void substitute(Index order, const MatrixView& c) const {
    const MatrixView r =
        matrix.block({{0, order}, {0, order}}).as_triangle(Structure::triangular, /*lower=*/false);
    run_part(parts_, in_place(Operation::triangular_solve, 1, r, c.row_range({0, order})));
  }

  // The parts behind `factorise` and `reflect` for a matrix of the size of `like`, to be priced.
  static Geqrf priced_factorisation(const MatrixView& like) {
    const HostReflectors q = placeholder_reflectors(like);
    return {placeholder(like.precision, like.rows, like.cols), q, q.tau};
  }
  static Ormqr priced_reflection(const MatrixView& like, Index sides) {
    const HostReflectors q = placeholder_reflectors(like);
    return {q, /*is_adjoint=*/true, /*is_conjugate=*/false,
            placeholder(like.precision, like.rows, sides), q.tau};
  }

  const ScratchMatrix matrix, tau, workspace;

 private:
  HostReflectors reflectors() const { return {matrix.col_range({0, tau.rows}), tau}; }

  static HostReflectors placeholder_reflectors(const MatrixView& like) {
    const Index length = std::min(like.rows, like.cols);
    return {placeholder(like.precision, like.rows, length), placeholder(like.precision, length, 1)};
  }

  const Parts& parts_;
};

}  // namespace offblas
