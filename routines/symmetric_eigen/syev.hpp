#pragma once

#include "routines/symmetric_eigen/generalised_eigenproblem.hpp"

namespace offblas {

// Decoders for LAPACK's symmetric and Hermitian eigenvalue drivers. The device uses none of the
// drivers' workspaces, but the sizes are checked all the same: a call that passes too small a
// workspace is invalid, and must go to the host's LAPACK, which reports the error.

// The smallest valid size of a workspace for which LAPACK documents `size`. Matrices of order 0 or
// 1 always go to the host's LAPACK, which applies its own rule to them.
inline Index min_workspace(Index n, Index size) { return n < 2 ? 1 : size; }

// Decodes the arguments that all the drivers share. The eigenvectors, if `jobz` asks for them, are
// to overwrite the matrix.
inline Eigenproblem decode_eigenproblem(Decoding& call, Flag jobz, Flag uplo, Number n, In a,
                                        Number lda, In w) {
  const MatrixView matrix = call.triangle(a, call.hermitian(), uplo, n, lda);
  if (n < 2) call.handling = Handling::host_only;
  call.require(jobz.is('V') || jobz.is('N'), jobz.position);
  return {{}, matrix, w, jobz.is('V') ? std::optional(matrix.as_general()) : std::nullopt};
}

// The arguments with which syevx and syevr select eigenvalues: bounds by value (vl, vu) or by index
// (il, iu), and the absolute tolerance. Each stays an address until `range` calls for its value,
// because some callers pass null pointers for the unused ones.
struct EigenvalueBounds {
  List<double> vl, vu;
  List<Number> il, iu;
  List<double> abstol;
};

// Decodes `range`: 'I' selects eigenvalues by index, 'V' by value, and 'A' all of them.
inline Eigenproblem::Selection decode_selection(Decoding& call, Flag range, Number n,
                                                const EigenvalueBounds& bounds) {
  if (range.is('I')) {
    const Number first = bounds.il[0], last = bounds.iu[0];
    call.require(first >= 1 && first <= std::max<Index>(1, n), first.position);
    call.require(last >= std::min<Index>(n, first) && last <= n, last.position);
    return {{first - 1, last}};
  }
  call.require(range.is('V') || range.is('A'), range.position);
  if (!range.is('V')) return {{0, n}};
  const double lower = bounds.vl[0], upper = bounds.vu[0];
  call.require(n == 0 || std::isless(lower, upper), bounds.vu.position);
  return {{0, n}, lower, upper};
}

// Decodes the arguments that syevx and syevr share. Both compute a selection of the eigenvalues,
// return their number in `m`, and write the eigenvectors to a separate matrix `z`.
inline Eigenproblem decode_with_range(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n,
                                      In a, Number lda, const EigenvalueBounds& bounds, In m, In w,
                                      In z, Number ldz) {
  Eigenproblem problem = decode_eigenproblem(call, jobz, uplo, n, a, lda, w);
  problem.selection = decode_selection(call, range, n, bounds);
  problem.count = call.integers(m);
  problem.abstol = call.real(bounds.abstol);
  problem.driver.method = HostDriver::Method::inverse_iteration;
  const Number columns{problem.selection.indices.size(), bounds.iu.position};
  if (problem.z) {
    problem.z = call.matrix(z, n, columns, ldz);
  } else {
    call.unused_matrix(columns, ldz);
  }
  return problem;
}

inline Eigenproblem decode_syev(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda,
                                In w, Room /*work*/, RoomSize lwork) {
  call.workspace(lwork, (is_complex(call.precision()) ? 2 : 3) * n - 1);
  Eigenproblem problem = decode_eigenproblem(call, jobz, uplo, n, a, lda, w);
  problem.driver.method = HostDriver::Method::qr_iteration;
  return problem;
}

inline Eigenproblem decode_heev(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda,
                                In w, Room work, RoomSize lwork, Room /*rwork*/) {
  return decode_syev(call, jobz, uplo, n, a, lda, w, work, lwork);
}

inline Eigenproblem decode_syevd(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda,
                                 In w, Room /*work*/, RoomSize lwork, Room /*iwork*/,
                                 RoomSize liwork) {
  call.workspace(lwork, min_workspace(n, jobz.is('V') ? 1 + 6 * n + 2 * n * n : 2 * n + 1));
  call.check_workspace_length(liwork, min_workspace(n, jobz.is('V') ? 3 + 5 * n : 1));
  return decode_eigenproblem(call, jobz, uplo, n, a, lda, w);
}

inline Eigenproblem decode_heevd(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda,
                                 In w, Room /*work*/, RoomSize lwork, Room /*rwork*/,
                                 RoomSize lrwork, Room /*iwork*/, RoomSize liwork) {
  call.workspace(lwork, min_workspace(n, jobz.is('V') ? 2 * n + n * n : n + 1));
  call.check_workspace_length(lrwork, min_workspace(n, jobz.is('V') ? 1 + 5 * n + 2 * n * n : n));
  call.check_workspace_length(liwork, min_workspace(n, jobz.is('V') ? 3 + 5 * n : 1));
  return decode_eigenproblem(call, jobz, uplo, n, a, lda, w);
}

inline Eigenproblem decode_syevx(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                                 Number lda, List<double> vl, List<double> vu, List<Number> il,
                                 List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                                 Room /*work*/, RoomSize lwork, Room /*iwork*/, In ifail) {
  call.workspace(lwork, min_workspace(n, (is_complex(call.precision()) ? 2 : 8) * n));
  Eigenproblem problem =
      decode_with_range(call, jobz, range, uplo, n, a, lda, {vl, vu, il, iu, abstol}, m, w, z, ldz);
  if (problem.z) problem.failures = call.integers(ifail);
  return problem;
}

inline Eigenproblem decode_heevx(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                                 Number lda, List<double> vl, List<double> vu, List<Number> il,
                                 List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                                 Room work, RoomSize lwork, Room /*rwork*/, Room iwork, In ifail) {
  return decode_syevx(call, jobz, range, uplo, n, a, lda, vl, vu, il, iu, abstol, m, w, z, ldz,
                      work, lwork, iwork, ifail);
}

inline Eigenproblem decode_syevr(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                                 Number lda, List<double> vl, List<double> vu, List<Number> il,
                                 List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                                 In isuppz, Room /*work*/, RoomSize lwork, Room /*iwork*/,
                                 RoomSize liwork) {
  call.workspace(lwork, min_workspace(n, (is_complex(call.precision()) ? 2 : 26) * n));
  call.check_workspace_length(liwork, min_workspace(n, 10 * n));
  Eigenproblem problem =
      decode_with_range(call, jobz, range, uplo, n, a, lda, {vl, vu, il, iu, abstol}, m, w, z, ldz);
  // LAPACK fills `isuppz` only when it computes all eigenvectors. In any other case the caller may
  // not have allocated that array, so offblas must not write to it either.
  if (problem.z && !range.is('V') && problem.selection.indices.size() == problem.a.rows)
    problem.supports = call.integers(isuppz);
  return problem;
}

inline Eigenproblem decode_heevr(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                                 Number lda, List<double> vl, List<double> vu, List<Number> il,
                                 List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                                 In isuppz, Room work, RoomSize lwork, Room /*rwork*/,
                                 RoomSize lrwork, Room iwork, RoomSize liwork) {
  call.check_workspace_length(lrwork, min_workspace(n, 24 * n));
  return decode_syevr(call, jobz, range, uplo, n, a, lda, vl, vu, il, iu, abstol, m, w, z, ldz,
                      isuppz, work, lwork, iwork, liwork);
}

// Decodes a generalised driver such as sygv. Its arguments are those of the ordinary driver that
// `kDecodeOrdinary` decodes, plus the problem type and the matrix B. `Workspaces` are the types of
// the trailing workspace arguments, which both drivers have in common.
template <auto kDecodeOrdinary, class... Workspaces>
GeneralisedEigenproblem decode_generalised(Decoding& call, Choice itype, Flag jobz, Flag uplo,
                                           Number n, In a, Number lda, In b, Number ldb, In w,
                                           Workspaces... workspaces) {
  call.require(itype >= 1 && itype <= 3, itype.position);
  const Eigenproblem ordinary = kDecodeOrdinary(call, jobz, uplo, n, a, lda, w, workspaces...);
  return {{}, ordinary, call.triangle(b, Structure::triangular, uplo, n, ldb), itype};
}

// Decodes sygvx, whose arguments are those of syevx, plus the problem type and the matrix B.
inline GeneralisedEigenproblem decode_sygvx(Decoding& call, Choice itype, Flag jobz, Flag range,
                                            Flag uplo, Number n, In a, Number lda, In b, Number ldb,
                                            List<double> vl, List<double> vu, List<Number> il,
                                            List<Number> iu, List<double> abstol, In m, In w, In z,
                                            Number ldz, Room work, RoomSize lwork, Room iwork,
                                            In ifail) {
  call.require(itype >= 1 && itype <= 3, itype.position);
  const Eigenproblem ordinary = decode_syevx(call, jobz, range, uplo, n, a, lda, vl, vu, il, iu,
                                             abstol, m, w, z, ldz, work, lwork, iwork, ifail);
  return {{}, ordinary, call.triangle(b, Structure::triangular, uplo, n, ldb), itype};
}

inline GeneralisedEigenproblem decode_hegvx(Decoding& call, Choice itype, Flag jobz, Flag range,
                                            Flag uplo, Number n, In a, Number lda, In b, Number ldb,
                                            List<double> vl, List<double> vu, List<Number> il,
                                            List<Number> iu, List<double> abstol, In m, In w, In z,
                                            Number ldz, Room work, RoomSize lwork, Room /*rwork*/,
                                            Room iwork, In ifail) {
  return decode_sygvx(call, itype, jobz, range, uplo, n, a, lda, b, ldb, vl, vu, il, iu, abstol, m,
                      w, z, ldz, work, lwork, iwork, ifail);
}

inline constexpr auto decode_sygv = decode_generalised<decode_syev, Room, RoomSize>;
inline constexpr auto decode_hegv = decode_generalised<decode_heev, Room, RoomSize, Room>;
inline constexpr auto decode_sygvd =
    decode_generalised<decode_syevd, Room, RoomSize, Room, RoomSize>;
inline constexpr auto decode_hegvd =
    decode_generalised<decode_heevd, Room, RoomSize, Room, RoomSize, Room, RoomSize>;

}  // namespace offblas
