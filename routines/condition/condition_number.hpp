#pragma once

#include "problem/decoding.hpp"
#include "routines/condition/inverse_norm.hpp"

namespace offblas {

// LAPACK's gecon, pocon, trcon, sycon and hecon: estimate the reciprocal of the condition number of
// a matrix from its factors.
struct ConditionNumber {
  static constexpr const char* kHostRoutines = InverseNorm::kHostRoutines;

  std::array<Work, 1> work() const { return inverse.work(); }
  std::tuple<InverseNorm> heavy_parts() const { return {inverse}; }
  // The host makes the same passes whichever side solves, so they do not bear on the choice.
  static double bytes_of_passes() { return 0; }
  bool has_blocked_form(const HostBlas& host) const;
  Composition compose(const Parts& parts) const;

  InverseNorm inverse;
  // The norm of the matrix, which the caller passes to all but trcon.
  std::optional<double> norm;
  MatrixView rcond;  // The caller's output, as one real element.
  Integers ipiv{};   // Only sycon and hecon have pivots.
  MatrixView a = inverse.a;
};

// Decodes the arguments with which all condition estimators end. The host's routine gets a norm
// that is zero, negative or not finite, whose treatment differs among versions of LAPACK.
inline ConditionNumber decode_condition(Decoding& call, const InverseNorm& inverse,
                                        std::optional<double> norm, In rcond) {
  if (norm && (!std::isfinite(*norm) || *norm <= 0)) call.handling = Handling::host_only;
  return {inverse, norm, call.reals(rcond, 1)};
}

inline ConditionNumber decode_gecon(Decoding& call, Flag norm, Number n, In a, Number lda,
                                    List<double> anorm, In rcond, Room /*work*/, Room /*iwork*/) {
  return decode_condition(
      call, {call.matrix(a, n, n, lda), InverseNorm::Form::lu, call.is_infinity_norm(norm)},
      call.real(anorm), rcond);
}

inline ConditionNumber decode_pocon(Decoding& call, Flag uplo, Number n, In a, Number lda,
                                    List<double> anorm, In rcond, Room /*work*/, Room /*iwork*/) {
  return decode_condition(
      call, {call.triangle(a, Structure::triangular, uplo, n, lda), InverseNorm::Form::cholesky},
      call.real(anorm), rcond);
}

inline ConditionNumber decode_trcon(Decoding& call, Flag norm, Flag uplo, Flag diag, Number n, In a,
                                    Number lda, In rcond, Room /*work*/, Room /*iwork*/) {
  const Structure structure =
      call.is_unit(diag) ? Structure::unit_triangular : Structure::triangular;
  return decode_condition(call,
                          {call.triangle(a, structure, uplo, n, lda), InverseNorm::Form::triangle,
                           call.is_infinity_norm(norm)},
                          std::nullopt, rcond);
}

// `Workspaces` are the trailing arguments: `work`, and in the real routines `iwork`.
template <Structure kStructure, class... Workspaces>
ConditionNumber decode_indefinite_condition(Decoding& call, Flag uplo, Number n, In a, Number lda,
                                            In ipiv, List<double> anorm, In rcond, Workspaces...) {
  ConditionNumber decoded = decode_condition(
      call, {call.triangle(a, kStructure, uplo, n, lda), InverseNorm::Form::indefinite},
      call.real(anorm), rcond);
  decoded.ipiv = call.integers(ipiv);
  return decoded;
}

inline constexpr auto decode_sycon = decode_indefinite_condition<Structure::symmetric, Room, Room>;
inline constexpr auto decode_complex_sycon =
    decode_indefinite_condition<Structure::symmetric, Room>;
inline constexpr auto decode_hecon = decode_indefinite_condition<Structure::hermitian, Room>;

}  // namespace offblas
