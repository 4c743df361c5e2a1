#pragma once

#include "routines/cholesky/potrs.hpp"

namespace offblas {

// LAPACK's posv: solves A * X = B for a positive definite A, by potrf and then potrs. The Cholesky
// factor stays on the device between the two.
struct Posv : FactoriseAndSolve<Potrf, Potrs> {
  static constexpr const char* kHostRoutines = "potrf potrs";

  static Posv decode(Decoding& call, Flag uplo, Number n, Number nrhs, In a, Number lda, In b,
                     Number ldb) {
    return {of(call, Potrf::decode(call, uplo, n, a, lda), call.matrix(b, n, nrhs, ldb))};
  }

  Results run(Stream& stream) const {
    const Probed l = potrf(stream, a), x = stream.upload(b);
    const Solution solution = substitute(stream, cholesky_triangles(l.matrix), x);
    return {results_of(stream, l), {stream.seal(x.matrix), residuals_of(stream, solution)}};
  }

  Verdict check(Stream& stream, Results& results) const {
    const Verdict verdict = Potrf::check(stream, results.factors);
    return verdict != Verdict::right ? verdict : stream.judge(results.solution.equations);
  }
};

}  // namespace offblas
