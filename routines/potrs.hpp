#pragma once

#include "routines/potrf.hpp"
#include "routines/substitution.hpp"

namespace offblas {

struct Potrs {
  static constexpr const char* kHostRoutines = "potrs";

  static Potrs decode(Decoding& call, Flag uplo, Number n, Number nrhs, In a, Number lda, In b,
                      Number ldb) {
    return {call.triangle(a, Structure::triangular, uplo, n, lda), call.matrix(b, n, nrhs, ldb)};
  }

  struct Results {
    Sealed x;
    Equation factor;
    SolutionCheck solution;
  };

  std::array<Work, 1> work() const { return {substitution_work(a, b)}; }

  Results run(Stream& stream) const {
    const Probed x = stream.upload(b), l = stream.upload(as_lower(a));
    const Solution solution = substitute(stream, cholesky_triangles(l.matrix), x);
    return {stream.seal(x.matrix), stream.unchanged(l), solution.check(stream)};
  }

  Verdict check(Verifier& verifier, Results& results) const {
    return first_failure({verifier.judge(results.factor), results.solution.judge(verifier)});
  }

  void write(Commit& commit, const Results& results) const { commit.write(results.x, b); }

  Index finish(const Progress& progress, const HostBlas& host) const {
    return solve_from(progress.columns[0], host);
  }

  Index solve_from(Index column, const HostBlas& host) const {
    if (column == b.cols) return 0;
    return host.lapack.call("potrs", uplo_of(a), a.rows, b.cols - column, a,
                            b.col_range({column, b.cols}));
  }

  Index by_halves(const Parts& parts) const {
    substitute(parts, cholesky_triangles(as_lower(a)), b);
    return 0;
  }

  MatrixView a, b;
};

}  // namespace offblas
