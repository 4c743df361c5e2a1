#pragma once

#include "routines/lu/getrs.hpp"

namespace offblas {

// LAPACK's gesv: solves A * X = B by getrf and then getrs. The LU factors stay on the device
// between the two.
struct Gesv : FactoriseAndSolve<Getrf, Getrs> {
  static constexpr const char* kHostRoutines = "getrf laswp getrs";

  static Gesv decode(Decoding& call, Number n, Number nrhs, In a, Number lda, In ipiv, In b,
                     Number ldb) {
    return {of(call, Getrf::decode(call, n, n, a, lda, ipiv), call.matrix(b, n, nrhs, ldb))};
  }

  Results run(Stream& stream) const {
    const DeviceLu factors = getrf(stream, a);
    const Triangles triangles = lu_triangles(factors.lu.matrix);
    // NumPy's inv calls gesv with an identity for B. The device then generates B instead of
    // uploading it, and the zeros of B save a third of the solve. To keep B triangular for the
    // forward substitution, the pivots are applied afterwards, as swaps of columns.
    const bool inverts = stream.is_identity(b);
    const Probed x = inverts ? stream.identity(b.rows) : stream.upload(b);
    if (!inverts) stream.run(command::Laswp{x.matrix, factors.pivots});
    stream.trsm(triangles.lower, x.matrix, /*is_x_lower=*/inverts);
    if (inverts)
      stream.run(command::Laswp{
          .matrix = x.matrix.transposed(), .pivots = factors.pivots, .undoes = true});
    const Solution solution = substitute_backward(stream, triangles, x);
    return {results_of(stream, factors), {stream.seal(x.matrix), residuals_of(stream, solution)}};
  }

  Verdict check(Stream& stream, Results& results) const {
    const Verdict verdict = Getrf::check(stream, results.factors);
    // The forward substitution has worked on the pivoted rows of B, so the equation that verifies
    // it needs the row permutation that Getrf::check has just derived from the pivots.
    results.solution.equations.front().row_sources = results.factors.residual.row_sources;
    return verdict != Verdict::right ? verdict : stream.judge(results.solution.equations);
  }
};

}  // namespace offblas
