#pragma once

#include "problem/decoding.hpp"
#include "routines/nonsymmetric_eigen/quasi_triangle.hpp"

namespace offblas {

// LAPACK's trsyl and trsyl3: solve Sylvester's equation op(A) * X + sign * X * op(B) = scale * C,
// where A and B are Schur forms. X overwrites C.
//
// The host's own routine gets every equation for which it would choose a `scale` other than 1, or
// report close eigenvalues in `info`.
struct Trsyl {
  static constexpr const char* kHostRoutines = "";

  std::array<Work, 1> work() const;
  std::tuple<Problem> heavy_parts() const;
  bool has_blocked_form(const HostBlas& /*host*/) const { return std::min(c.rows, c.cols) >= 96; }
  // The host substitutes with or without a device. That takes as long as copying this much.
  double bytes_of_passes() const { return 600 * static_cast<double>(c.size()); }
  Composition compose(const Parts& parts) const;

  MatrixView a, b, c;
  bool is_a_adjoint, is_b_adjoint;
  double sign;
  MatrixView scale;  // The caller's output, as one real element.
};

// The real routines take both T and C for a transpose, and the complex ones only C.
inline Trsyl decode_trsyl(Decoding& call, Flag trana, Flag tranb, Choice isgn, Number m, Number n,
                          In a, Number lda, In b, Number ldb, In c, Number ldc, In scale) {
  const auto is_adjoint = [&](Flag flag) {
    return is_complex(call.precision()) ? call.is_adjoint(flag) : call.op(flag) != Op::none;
  };
  call.require(isgn == 1 || isgn == -1, isgn.position);
  if (m == 0 || n == 0) call.handling = Handling::host_only;
  return {.a = call.matrix(a, m, m, lda),
          .b = call.matrix(b, n, n, ldb),
          .c = call.matrix(c, m, n, ldc),
          .is_a_adjoint = is_adjoint(trana),
          .is_b_adjoint = is_adjoint(tranb),
          .sign = static_cast<double>(isgn),
          .scale = call.reals(scale, 1)};
}

inline Trsyl decode_complex_trsyl3(Decoding& call, Flag trana, Flag tranb, Choice isgn, Number m,
                                   Number n, In a, Number lda, In b, Number ldb, In c, Number ldc,
                                   In scale, Room /*swork*/, RoomSize ldswork) {
  call.check_workspace_length(ldswork, ldswork);
  return decode_trsyl(call, trana, tranb, isgn, m, n, a, lda, b, ldb, c, ldc, scale);
}

// trsyl3 accepts workspaces of any length, and falls back to trsyl if they are short.
inline Trsyl decode_trsyl3(Decoding& call, Flag trana, Flag tranb, Choice isgn, Number m, Number n,
                           In a, Number lda, In b, Number ldb, In c, Number ldc, In scale,
                           Room /*iwork*/, RoomSize liwork, Room swork, RoomSize ldswork) {
  call.check_workspace_length(liwork, liwork);
  return decode_complex_trsyl3(call, trana, tranb, isgn, m, n, a, lda, b, ldb, c, ldc, scale, swork,
                               ldswork);
}

}  // namespace offblas
