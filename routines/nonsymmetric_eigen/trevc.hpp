#pragma once

#include "problem/decoding.hpp"
#include "routines/nonsymmetric_eigen/eigenvectors.hpp"

namespace offblas {

// LAPACK's trevc and trevc3: all left or right eigenvectors of a Schur form, or of the matrix whose
// Schur vectors the caller passes. The host's routine computes a selection of them.
struct Trevc {
  static constexpr const char* kHostRoutines = "";

  std::array<Work, 1> work() const {
    return {eigenvector_work(a.precision, a.rows, left && right ? 2 : 1)};
  }
  std::tuple<Problem> heavy_parts() const {
    return {priced_back_transformation(a.precision, a.rows)};
  }
  bool has_blocked_form(const HostBlas& /*host*/) const { return a.rows >= 512; }
  // The host substitutes with or without a device. That takes as long as copying this much.
  double bytes_of_passes() const {
    return (left && right ? 400 : 200) * static_cast<double>(a.size());
  }
  Composition compose(const Parts& parts) const;

  std::vector<MatrixView> operands_to_scan_for_nan() const {
    if (!has_basis) return {};
    return {left ? *left : *right, right ? *right : *left};
  }

  MatrixView a;
  std::optional<MatrixView> left{}, right{};
  // Whether `left` and `right` hold Schur vectors, by which the results are to be multiplied.
  bool has_basis = false;
  Integers count{};  // The caller's `m`, the number of columns that were written.
};

inline Trevc decode_trevc(Decoding& call, Flag side, Flag howmny, Selector /*select*/, Number n,
                          In t, Number ldt, In vl, Number ldvl, In vr, Number ldvr, Number mm, In m,
                          Room /*work*/) {
  call.require(side.is('R') || side.is('L') || side.is('B'), side.position);
  call.require(howmny.is('A') || howmny.is('B') || howmny.is('S'), howmny.position);
  Trevc decoded{
      .a = call.matrix(t, n, n, ldt), .has_basis = howmny.is('B'), .count = call.integers(m)};
  call.require(howmny.is('S') || mm >= n, mm.position);
  if (howmny.is('S') || n < 2) {
    call.handling = Handling::host_only;
    return decoded;
  }
  decoded.left = call.optional_matrix(!side.is('R'), vl, n, n, ldvl);
  decoded.right = call.optional_matrix(!side.is('L'), vr, n, n, ldvr);
  return decoded;
}

inline Trevc decode_complex_trevc(Decoding& call, Flag side, Flag howmny, Selector select, Number n,
                                  In t, Number ldt, In vl, Number ldvl, In vr, Number ldvr,
                                  Number mm, In m, Room work, Room /*rwork*/) {
  return decode_trevc(call, side, howmny, select, n, t, ldt, vl, ldvl, vr, ldvr, mm, m, work);
}

inline Trevc decode_trevc3(Decoding& call, Flag side, Flag howmny, Selector select, Number n, In t,
                           Number ldt, In vl, Number ldvl, In vr, Number ldvr, Number mm, In m,
                           Room work, RoomSize lwork) {
  call.workspace(lwork, (is_complex(call.precision()) ? 2 : 3) * n);
  return decode_trevc(call, side, howmny, select, n, t, ldt, vl, ldvl, vr, ldvr, mm, m, work);
}

inline Trevc decode_complex_trevc3(Decoding& call, Flag side, Flag howmny, Selector select,
                                   Number n, In t, Number ldt, In vl, Number ldvl, In vr,
                                   Number ldvr, Number mm, In m, Room work, RoomSize lwork,
                                   Room /*rwork*/, RoomSize lrwork) {
  if (lwork != -1) call.check_workspace_length(lrwork, n);
  return decode_trevc3(call, side, howmny, select, n, t, ldt, vl, ldvl, vr, ldvr, mm, m, work,
                       lwork);
}

}  // namespace offblas
