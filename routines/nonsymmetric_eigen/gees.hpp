#pragma once

#include "routines/nonsymmetric_eigen/remembered_order.hpp"
#include "routines/nonsymmetric_eigen/schur_decomposition.hpp"

namespace offblas {

// LAPACK's gees and geesx: the Schur form of a general matrix, and its Schur vectors. The host's
// trsen moves the eigenvalues that the caller's function selects to the front.
struct Gees {
  static constexpr const char* kHostRoutines = OFFBLAS_HOST_SCHUR_ROUTINES " fortran_trsen";

  std::array<Work, 2> work() const { return SchurDecomposition::work(a, /*has_vectors=*/true); }
  auto heavy_parts() const { return SchurDecomposition::heavy_parts(a, /*has_vectors=*/true); }
  double bytes_of_passes() const { return 4 * static_cast<double>(a.bytes()); }
  Composition compose(const Parts& parts) const;
  static std::optional<UnorderedResult> unordered_result() { return std::nullopt; }

  MatrixView a;
  EigenvalueArrays eigenvalues;
  std::optional<MatrixView> vectors;
  std::optional<Selector> selector;
  Integers selected;  // The caller's `sdim`, the number of selected eigenvalues.

  // Which condition numbers geesx is to give: N for none, E that of the selected eigenvalues' mean,
  // V that of their invariant subspace, and B both.
  char sense = 'N';
  In rconde = nullptr, rcondv = nullptr;
};

inline Gees decode_gees(Decoding& call, Flag jobvs, Flag sort, Selector select, Number n, In a,
                        Number lda, In sdim, In wr, In wi, In vs, Number ldvs, Room /*work*/,
                        RoomSize lwork, Room /*bwork*/) {
  call.workspace(lwork, (is_complex(call.precision()) ? 2 : 3) * n);
  if (n < 2) call.handling = Handling::host_only;
  return {.a = call.matrix(a, n, n, lda),
          .eigenvalues = {wr, wi},
          .vectors = call.optional_matrix(call.asks_for('V', jobvs), vs, n, n, ldvs),
          .selector = call.asks_for('S', sort) ? std::optional(select) : std::nullopt,
          .selected = call.integers(sdim)};
}

inline Gees decode_complex_gees(Decoding& call, Flag jobvs, Flag sort, Selector select, Number n,
                                In a, Number lda, In sdim, In w, In vs, Number ldvs, Room work,
                                RoomSize lwork, Room /*rwork*/, Room bwork) {
  return decode_gees(call, jobvs, sort, select, n, a, lda, sdim, w, nullptr, vs, ldvs, work, lwork,
                     bwork);
}

inline Gees with_conditions(Decoding& call, Gees decoded, Flag sense, In rconde, In rcondv) {
  call.require(
      sense.is('N') || (decoded.selector && (sense.is('E') || sense.is('V') || sense.is('B'))),
      sense.position);
  decoded.sense = sense.letter();
  decoded.rconde = rconde;
  decoded.rcondv = rcondv;
  return decoded;
}

inline Gees decode_geesx(Decoding& call, Flag jobvs, Flag sort, Selector select, Flag sense,
                         Number n, In a, Number lda, In sdim, In wr, In wi, In vs, Number ldvs,
                         In rconde, In rcondv, Room work, RoomSize lwork, Room /*iwork*/,
                         RoomSize liwork, Room bwork) {
  if (lwork != -1) call.check_workspace_length(liwork, 1);
  return with_conditions(
      call,
      decode_gees(call, jobvs, sort, select, n, a, lda, sdim, wr, wi, vs, ldvs, work, lwork, bwork),
      sense, rconde, rcondv);
}

inline Gees decode_complex_geesx(Decoding& call, Flag jobvs, Flag sort, Selector select, Flag sense,
                                 Number n, In a, Number lda, In sdim, In w, In vs, Number ldvs,
                                 In rconde, In rcondv, Room work, RoomSize lwork, Room rwork,
                                 Room bwork) {
  return with_conditions(call,
                         decode_complex_gees(call, jobvs, sort, select, n, a, lda, sdim, w, vs,
                                             ldvs, work, lwork, rwork, bwork),
                         sense, rconde, rcondv);
}

}  // namespace offblas
