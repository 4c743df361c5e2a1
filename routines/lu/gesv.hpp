#pragma once

#include "routines/lu/getrs.hpp"

namespace offblas {

// LAPACK's gesv: solves A * X = B by getrf and then getrs. The LU factors stay on the device
// between the two.
struct Gesv : Getrf {
  static constexpr const char* kHostRoutines = "getrf laswp getrs";

  static Gesv decode(Decoding& call, Number n, Number nrhs, In a, Number lda, In ipiv, In b,
                     Number ldb) {
    // With no right-hand sides, some LAPACK libraries still factorise A and others return at once,
    // so the host's library gets the call.
    if (nrhs == 0) call.handling = Handling::host_only;
    return {Getrf::decode(call, n, n, a, lda, ipiv), call.matrix(b, n, nrhs, ldb)};
  }

  struct Results {
    Getrf::Results factors;
    CheckedResult solution;
  };

  std::array<Work, 2> work() const { return {Getrf::work()[0], substitution_work(a, b)}; }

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

  void write(Commit& commit, const Results& results) const {
    Getrf::write(commit, results.factors);
    commit.write(results.solution.result, b);
  }

  // After a device fault, completes the factors and then the solution on the host. `progress`
  // counts the columns of the factors (output 0) and of the solution (output 1) that were written.
  Index finish(const Progress& progress, const HostBlas& host) const {
    const Index info = Getrf::finish(progress, host);
    return info != 0 ? info : Getrs{a, ipiv, b}.solve_from(progress.columns[1], host);
  }

  Index by_halves(const Parts& parts) const {
    const Index info = run_part(parts, Getrf{a, ipiv});
    return info != 0 ? info : run_part(parts, Getrs{a, ipiv, b});
  }

  MatrixView b;
};

}  // namespace offblas
