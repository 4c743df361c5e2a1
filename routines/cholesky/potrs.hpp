#pragma once

#include "routines/cholesky/potrf.hpp"
#include "routines/elimination/substitution.hpp"

namespace offblas {

// LAPACK's potrs: solves A * X = B in place of B, given the Cholesky factor of A in `a`.
struct Potrs {
  static constexpr const char* kHostRoutines = "potrs";

  static Potrs decode(Decoding& call, Flag uplo, Number n, Number nrhs, In a, Number lda, In b,
                      Number ldb) {
    return {call.triangle(a, Structure::triangular, uplo, n, lda), call.matrix(b, n, nrhs, ldb)};
  }

  std::array<Work, 1> work() const { return {substitution_work(a, b)}; }

  CheckedResult run(Stream& stream) const {
    const Probed x = stream.upload(b), l = stream.upload(as_lower(a));
    const Solution solution = substitute(stream, cholesky_triangles(l.matrix), x);
    return {stream.seal(x.matrix), residuals_of(stream, solution, {stream.unchanged(l)})};
  }

  void write(Commit& commit, const CheckedResult& results) const {
    commit.write(results.result, b);
  }

  Index finish(const Progress& progress, const HostBlas& host) const {
    return solve_from(progress.columns[0], host);
  }

  // Solves on the host for the right-hand sides from `column` on, and returns LAPACK's `info`.
  Index solve_from(Index column, const HostBlas& host) const {
    if (column == b.cols) return 0;
    return host.lapack.call("potrs", uplo_of(a), a.rows, b.cols - column, a,
                            b.col_range({column, b.cols}));
  }

  // For operands that do not fit in device memory: runs the two substitutions as separate trsm
  // calls.
  Index by_halves(const Parts& parts) const {
    substitute(parts, cholesky_triangles(as_lower(a)), b);
    return 0;
  }

  MatrixView a, b;
};

}  // namespace offblas
