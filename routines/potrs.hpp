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

  using Results = Solution;

  std::array<Work, 1> work() const { return {substitution_work(a, b)}; }

  Results run(Stream& stream) const {
    const DeviceMatrix x = stream.upload(b), l = stream.upload(as_lower(a));
    return substitute(stream, cholesky_triangles(l), x);
  }

  Verdict check(Verifier& verifier, Results& results) const {
    return check_solution(verifier, sample_rows(verifier, cholesky_triangles(as_lower(a))), results,
                          elements_of(b));
  }

  void write(Commit& commit, const Results& results) const { commit.write(results.x, b); }

  Index finish(const Progress& progress, const HostBlas& host) const {
    return solve_from(progress.columns[0], host);
  }

  Index solve_from(Index column, const HostBlas& host) const {
    if (column == b.cols) return 0;
    return host.lapack.call("potrs", uplo_of(a), a.rows, b.cols - column, a.data, a.col_stride,
                            b.at(0, column), b.col_stride);
  }

  MatrixView a, b;
};

}  // namespace offblas
