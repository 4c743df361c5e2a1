#pragma once

#include "routines/qr/geqp3.hpp"

namespace offblas {

// LAPACK's gelsy: the minimum-norm solution of a least squares problem whose matrix may lack full
// rank. A pivoted QR reveals the rank, and a second factorisation from the right then removes the
// columns beyond it.
struct Gelsy {
  static constexpr const char* kHostRoutines =
      "geqrf ormqr geqp3 fortran_pstrf fortran_laic1 tzrzf ormrz";

  std::array<Work, 2> work() const {
    return {factorisation.work()[0], ScratchQr::priced_reflection(a, b.cols).work()[0]};
  }
  auto heavy_parts() const {
    return std::tuple_cat(factorisation.heavy_parts(),
                          std::tuple(ScratchQr::priced_reflection(a, b.cols)));
  }
  bool has_blocked_form(const HostBlas& host) const { return factorisation.has_blocked_form(host); }
  Composition compose(const Parts& parts) const;

  Geqp3 factorisation;
  // The right-hand sides, and then the solutions. It has as many rows as the longer of the two.
  MatrixView b;
  // The rank is the order of the largest leading triangle whose condition number is below 1 /
  // rcond.
  double rcond;
  Integers rank;
  MatrixView a = factorisation.a;
};

inline Gelsy decode_gelsy(Decoding& call, Number m, Number n, Number nrhs, In a, Number lda, In b,
                          Number ldb, In jpvt, List<double> rcond, In rank, Room /*work*/,
                          RoomSize lwork) {
  const Index length = std::min(m.value, n.value);
  const bool is_empty = length == 0 || nrhs == 0;
  call.workspace(lwork, is_empty ? 1 : length + std::max({2 * length, n + 1, length + nrhs}));
  if (is_empty) call.handling = Handling::host_only;
  return {.factorisation = {call.matrix(a, m, n, lda), call.integers(jpvt), lwork},
          .b = call.matrix(b, m < n ? n : m, nrhs, ldb),
          .rcond = call.real(rcond),
          .rank = call.integers(rank)};
}

inline Gelsy decode_complex_gelsy(Decoding& call, Number m, Number n, Number nrhs, In a, Number lda,
                                  In b, Number ldb, In jpvt, List<double> rcond, In rank, Room work,
                                  RoomSize lwork, Room /*rwork*/) {
  return decode_gelsy(call, m, n, nrhs, a, lda, b, ldb, jpvt, rcond, rank, work, lwork);
}

}  // namespace offblas
