#include "routines/syev.hpp"

#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// The rotations of the QR iteration run on one core, at the speed of its cache.
constexpr double kFlopsPerVectorByRotations = 30;

bool wants_vectors(Decoding& call, Flag jobz) {
  call.require(jobz.is('V') || jobz.is('N'), jobz.position);
  return jobz.is('V');
}

Eigenproblem in_place_of_a(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w) {
  const MatrixView matrix = call.triangle(a, call.hermitian(), uplo, n, lda);
  if (n < 2) call.handling = Handling::host_only;
  return {matrix, const_cast<void*>(w),
          wants_vectors(call, jobz) ? std::optional(matrix.as_general()) : std::nullopt};
}

struct Bounds {
  In vl, vu, il, iu;
};

Eigenproblem::Selection selection_of(Decoding& call, Flag range, Number n, const Bounds& bounds) {
  constexpr int kVuPosition = 8, kIlPosition = 9, kIuPosition = 10;
  if (range.is('I')) {
    const Index first = call.integers(bounds.il)[0], last = call.integers(bounds.iu)[0];
    call.require(first >= 1 && first <= std::max<Index>(1, n), kIlPosition);
    call.require(last >= std::min<Index>(n, first) && last <= n, kIuPosition);
    return {{first - 1, last}};
  }
  call.require(range.is('V') || range.is('A'), range.position);
  if (!range.is('V')) return {{0, n}};
  const double lower = call.real(bounds.vl), upper = call.real(bounds.vu);
  call.require(n == 0 || std::isless(lower, upper), kVuPosition);
  return {{0, n}, lower, upper};
}

Eigenproblem of_a_range(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                        Number lda, const Bounds& bounds, In m, In w, In z, Number ldz) {
  Eigenproblem problem = in_place_of_a(call, jobz, uplo, n, a, lda, w);
  problem.selection = selection_of(call, range, n, bounds);
  problem.count = call.integers(m);
  call.require(ldz >= 1, ldz.position);
  if (problem.z) problem.z = call.matrix(z, n, n, ldz);
  return problem;
}

Eigenproblem by_rotations(Eigenproblem problem) {
  problem.flops_per_vector = kFlopsPerVectorByRotations;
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

// The least size of a workspace. The host decides about the smallest orders.
Index least_for(Index n, Index size) { return n < 2 ? 1 : size; }

}  // namespace

Eigenproblem decode_syev(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                         In work, Number lwork) {
  call.workspace(work, lwork, 3 * n - 1);
  return by_rotations(in_place_of_a(call, jobz, uplo, n, a, lda, w));
}

Eigenproblem decode_heev(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                         In work, Number lwork, In /*rwork*/) {
  call.workspace(work, lwork, 2 * n - 1);
  return by_rotations(in_place_of_a(call, jobz, uplo, n, a, lda, w));
}

Eigenproblem decode_syevd(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                          In work, Number lwork, In /*iwork*/, Number liwork) {
  call.workspace(work, lwork, least_for(n, jobz.is('V') ? 1 + 6 * n + 2 * n * n : 2 * n + 1));
  call.other_workspace(liwork, least_for(n, jobz.is('V') ? 3 + 5 * n : 1));
  return in_place_of_a(call, jobz, uplo, n, a, lda, w);
}

Eigenproblem decode_heevd(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                          In work, Number lwork, In /*rwork*/, Number lrwork, In /*iwork*/,
                          Number liwork) {
  call.workspace(work, lwork, least_for(n, jobz.is('V') ? 2 * n + n * n : n + 1));
  call.other_workspace(lrwork, least_for(n, jobz.is('V') ? 1 + 5 * n + 2 * n * n : n));
  call.other_workspace(liwork, least_for(n, jobz.is('V') ? 3 + 5 * n : 1));
  return in_place_of_a(call, jobz, uplo, n, a, lda, w);
}

Eigenproblem decode_syevx(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, In vl, In vu, In il, In iu, In /*abstol*/, In m, In w, In z,
                          Number ldz, In work, Number lwork, In /*iwork*/, In ifail) {
  call.workspace(work, lwork, least_for(n, 8 * n));
  return with_failures(
      call, of_a_range(call, jobz, range, uplo, n, a, lda, {vl, vu, il, iu}, m, w, z, ldz), ifail);
}

Eigenproblem decode_heevx(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, In vl, In vu, In il, In iu, In /*abstol*/, In m, In w, In z,
                          Number ldz, In work, Number lwork, In /*rwork*/, In /*iwork*/, In ifail) {
  call.workspace(work, lwork, least_for(n, 2 * n));
  return with_failures(
      call, of_a_range(call, jobz, range, uplo, n, a, lda, {vl, vu, il, iu}, m, w, z, ldz), ifail);
}

Eigenproblem decode_syevr(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, In vl, In vu, In il, In iu, In /*abstol*/, In m, In w, In z,
                          Number ldz, In isuppz, In work, Number lwork, In /*iwork*/,
                          Number liwork) {
  call.workspace(work, lwork, least_for(n, 26 * n));
  call.other_workspace(liwork, least_for(n, 10 * n));
  return with_supports(
      call, of_a_range(call, jobz, range, uplo, n, a, lda, {vl, vu, il, iu}, m, w, z, ldz), range,
      isuppz);
}

Eigenproblem decode_heevr(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, In vl, In vu, In il, In iu, In /*abstol*/, In m, In w, In z,
                          Number ldz, In isuppz, In work, Number lwork, In /*rwork*/, Number lrwork,
                          In /*iwork*/, Number liwork) {
  call.workspace(work, lwork, least_for(n, 2 * n));
  call.other_workspace(lrwork, least_for(n, 24 * n));
  call.other_workspace(liwork, least_for(n, 10 * n));
  return with_supports(
      call, of_a_range(call, jobz, range, uplo, n, a, lda, {vl, vu, il, iu}, m, w, z, ldz), range,
      isuppz);
}

}  // namespace offblas
