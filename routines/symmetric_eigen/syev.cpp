#include "routines/symmetric_eigen/syev.hpp"

namespace offblas {
namespace {

bool wants_vectors(Decoding& call, Flag jobz) {
  call.require(jobz.is('V') || jobz.is('N'), jobz.position);
  return jobz.is('V');
}

Eigenproblem in_place_of_a(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w) {
  const MatrixView matrix = call.triangle(a, call.hermitian(), uplo, n, lda);
  if (n < 2) call.handling = Handling::host_only;
  return {{},
          matrix,
          const_cast<void*>(w),
          wants_vectors(call, jobz) ? std::optional(matrix.as_general()) : std::nullopt};
}

struct Bounds {
  List<double> vl, vu;
  List<Number> il, iu;
  List<double> abstol;
};

Eigenproblem::Selection selection_of(Decoding& call, Flag range, Number n, const Bounds& bounds) {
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

Eigenproblem of_a_range(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                        Number lda, const Bounds& bounds, In m, In w, In z, Number ldz) {
  Eigenproblem problem = in_place_of_a(call, jobz, uplo, n, a, lda, w);
  problem.selection = selection_of(call, range, n, bounds);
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

Eigenproblem by_rotations(Eigenproblem problem) {
  problem.driver.method = HostDriver::Method::qr_iteration;
  return problem;
}

Eigenproblem with_failures(const Decoding& call, Eigenproblem problem, In ifail) {
  if (problem.z) problem.failures = call.integers(ifail);
  return problem;
}

// LAPACK gives them only with all vectors, and callers may have no room otherwise.
Eigenproblem with_supports(const Decoding& call, Eigenproblem problem, Flag range, In isuppz) {
  if (problem.z && !range.is('V') && problem.selection.indices.size() == problem.a.rows)
    problem.supports = call.integers(isuppz);
  return problem;
}

GeneralisedEigenproblem generalised(Decoding& call, const Eigenproblem& ordinary, Choice itype,
                                    Flag uplo, Number n, In b, Number ldb) {
  call.require(itype >= 1 && itype <= 3, itype.position);
  return {{}, ordinary, call.triangle(b, Structure::triangular, uplo, n, ldb), itype};
}

// The least size of a workspace. The host decides about the smallest orders.
Index least_for(Index n, Index size) { return n < 2 ? 1 : size; }

}  // namespace

Eigenproblem decode_syev(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                         Room /*work*/, RoomSize lwork) {
  call.workspace(lwork, 3 * n - 1);
  return by_rotations(in_place_of_a(call, jobz, uplo, n, a, lda, w));
}

Eigenproblem decode_heev(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                         Room /*work*/, RoomSize lwork, Room /*rwork*/) {
  call.workspace(lwork, 2 * n - 1);
  return by_rotations(in_place_of_a(call, jobz, uplo, n, a, lda, w));
}

Eigenproblem decode_syevd(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                          Room /*work*/, RoomSize lwork, Room /*iwork*/, RoomSize liwork) {
  call.workspace(lwork, least_for(n, jobz.is('V') ? 1 + 6 * n + 2 * n * n : 2 * n + 1));
  call.other_workspace(liwork, least_for(n, jobz.is('V') ? 3 + 5 * n : 1));
  return in_place_of_a(call, jobz, uplo, n, a, lda, w);
}

Eigenproblem decode_heevd(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                          Room /*work*/, RoomSize lwork, Room /*rwork*/, RoomSize lrwork,
                          Room /*iwork*/, RoomSize liwork) {
  call.workspace(lwork, least_for(n, jobz.is('V') ? 2 * n + n * n : n + 1));
  call.other_workspace(lrwork, least_for(n, jobz.is('V') ? 1 + 5 * n + 2 * n * n : n));
  call.other_workspace(liwork, least_for(n, jobz.is('V') ? 3 + 5 * n : 1));
  return in_place_of_a(call, jobz, uplo, n, a, lda, w);
}

Eigenproblem decode_syevx(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, List<double> vl, List<double> vu, List<Number> il,
                          List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                          Room /*work*/, RoomSize lwork, Room /*iwork*/, In ifail) {
  call.workspace(lwork, least_for(n, 8 * n));
  return with_failures(
      call, of_a_range(call, jobz, range, uplo, n, a, lda, {vl, vu, il, iu, abstol}, m, w, z, ldz),
      ifail);
}

Eigenproblem decode_heevx(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, List<double> vl, List<double> vu, List<Number> il,
                          List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                          Room /*work*/, RoomSize lwork, Room /*rwork*/, Room /*iwork*/, In ifail) {
  call.workspace(lwork, least_for(n, 2 * n));
  return with_failures(
      call, of_a_range(call, jobz, range, uplo, n, a, lda, {vl, vu, il, iu, abstol}, m, w, z, ldz),
      ifail);
}

Eigenproblem decode_syevr(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, List<double> vl, List<double> vu, List<Number> il,
                          List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                          In isuppz, Room /*work*/, RoomSize lwork, Room /*iwork*/,
                          RoomSize liwork) {
  call.workspace(lwork, least_for(n, 26 * n));
  call.other_workspace(liwork, least_for(n, 10 * n));
  return with_supports(
      call, of_a_range(call, jobz, range, uplo, n, a, lda, {vl, vu, il, iu, abstol}, m, w, z, ldz),
      range, isuppz);
}

Eigenproblem decode_heevr(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, List<double> vl, List<double> vu, List<Number> il,
                          List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                          In isuppz, Room /*work*/, RoomSize lwork, Room /*rwork*/, RoomSize lrwork,
                          Room /*iwork*/, RoomSize liwork) {
  call.workspace(lwork, least_for(n, 2 * n));
  call.other_workspace(lrwork, least_for(n, 24 * n));
  call.other_workspace(liwork, least_for(n, 10 * n));
  return with_supports(
      call, of_a_range(call, jobz, range, uplo, n, a, lda, {vl, vu, il, iu, abstol}, m, w, z, ldz),
      range, isuppz);
}

GeneralisedEigenproblem decode_sygv(Decoding& call, Choice itype, Flag jobz, Flag uplo, Number n,
                                    In a, Number lda, In b, Number ldb, In w, Room work,
                                    RoomSize lwork) {
  return generalised(call, decode_syev(call, jobz, uplo, n, a, lda, w, work, lwork), itype, uplo, n,
                     b, ldb);
}

GeneralisedEigenproblem decode_hegv(Decoding& call, Choice itype, Flag jobz, Flag uplo, Number n,
                                    In a, Number lda, In b, Number ldb, In w, Room work,
                                    RoomSize lwork, Room rwork) {
  return generalised(call, decode_heev(call, jobz, uplo, n, a, lda, w, work, lwork, rwork), itype,
                     uplo, n, b, ldb);
}

GeneralisedEigenproblem decode_sygvd(Decoding& call, Choice itype, Flag jobz, Flag uplo, Number n,
                                     In a, Number lda, In b, Number ldb, In w, Room work,
                                     RoomSize lwork, Room iwork, RoomSize liwork) {
  return generalised(call, decode_syevd(call, jobz, uplo, n, a, lda, w, work, lwork, iwork, liwork),
                     itype, uplo, n, b, ldb);
}

GeneralisedEigenproblem decode_hegvd(Decoding& call, Choice itype, Flag jobz, Flag uplo, Number n,
                                     In a, Number lda, In b, Number ldb, In w, Room work,
                                     RoomSize lwork, Room rwork, RoomSize lrwork, Room iwork,
                                     RoomSize liwork) {
  return generalised(
      call, decode_heevd(call, jobz, uplo, n, a, lda, w, work, lwork, rwork, lrwork, iwork, liwork),
      itype, uplo, n, b, ldb);
}

}  // namespace offblas
