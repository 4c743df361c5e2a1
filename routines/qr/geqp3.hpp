#pragma once

#include "routines/qr/gram_pivots.hpp"
#include "routines/qr/scratch_qr.hpp"

namespace offblas {

// LAPACK's geqp3: the QR factorisation with column pivoting, in place.
//
// It runs in rounds. Each finds the next columns with GramPivots, and factorises them with an
// ordinary blocked QR. One round suffices unless the columns' remaining lengths fall by several
// orders of magnitude.
struct Geqp3 {
  static constexpr const char* kHostRoutines = "geqrf ormqr geqp3 fortran_pstrf";

  std::array<Work, 1> work() const;
  std::tuple<GramPivots, Geqrf> heavy_parts() const {
    return {GramPivots{placeholder(a.precision, a.rows, a.cols)},
            ScratchQr::priced_factorisation(a)};
  }
  // With little workspace, the host's geqp3 is unblocked. A wide matrix has too large a Gram
  // matrix.
  bool has_blocked_form(const HostBlas& /*host*/) const {
    return a.cols >= 256 && a.rows >= a.cols && callers_lwork < 16 * a.cols;
  }
  Composition compose(const Parts& parts) const;

  // Factorises a copy of the matrix in `qr`, and returns the original column at each position.
  // Returns nothing if the host's routine must choose the pivots.
  std::optional<std::vector<Index>> factorise(const ScratchQr& qr, const Parts& parts) const;
  // Writes the factors and the pivots to the caller's arrays.
  void write(const ScratchQr& qr, std::span<const Index> sources,
             const HostBlas& host) const noexcept;

  MatrixView a;
  // On entry, a nonzero entry fixes its column at the front. On return it holds the order of the
  // columns.
  Integers jpvt;
  Index callers_lwork;
  MatrixView tau{};
};

inline Geqp3 decode_geqp3(Decoding& call, Number m, Number n, In a, Number lda, In jpvt, In tau,
                          Room /*work*/, RoomSize lwork) {
  const Index length = std::min(m.value, n.value);
  call.workspace(lwork, length == 0 ? 1 : (is_complex(call.precision()) ? 1 : 3) * n + 1);
  return {call.matrix(a, m, n, lda), call.integers(jpvt), lwork,
          call.unchecked_vector(tau, length, 1)};
}

inline Geqp3 decode_complex_geqp3(Decoding& call, Number m, Number n, In a, Number lda, In jpvt,
                                  In tau, Room work, RoomSize lwork, Room /*rwork*/) {
  return decode_geqp3(call, m, n, a, lda, jpvt, tau, work, lwork);
}

}  // namespace offblas
