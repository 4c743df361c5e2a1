#pragma once

#include "routines/cholesky/potrs.hpp"

namespace offblas {

// LAPACK's posv: solves A * X = B for a positive definite A, by potrf and then potrs. The Cholesky
// factor stays on the device between the two.
struct Posv : Potrf {
  static constexpr const char* kHostRoutines = "potrf potrs";

  static Posv decode(Decoding& call, Flag uplo, Number n, Number nrhs, In a, Number lda, In b,
                     Number ldb) {
    // With no right-hand sides, some LAPACK libraries still factorise A and others return at once,
    // so the host's library gets the call.
    if (nrhs == 0) call.handling = Handling::host_only;
    return {Potrf::decode(call, uplo, n, a, lda), call.matrix(b, n, nrhs, ldb)};
  }

  struct Results {
    Potrf::Results factor;
    CheckedResult solution;
  };

  std::array<Work, 2> work() const { return {Potrf::work()[0], substitution_work(a, b)}; }

  Results run(Stream& stream) const {
    const Probed l = potrf(stream, a), x = stream.upload(b);
    const Solution solution = substitute(stream, cholesky_triangles(l.matrix), x);
    return {results_of(stream, l), {stream.seal(x.matrix), residuals_of(stream, solution)}};
  }

  Verdict check(Stream& stream, Results& results) const {
    const Verdict verdict = Potrf::check(stream, results.factor);
    return verdict != Verdict::right ? verdict : stream.judge(results.solution.equations);
  }

  void write(Commit& commit, const Results& results) const {
    Potrf::write(commit, results.factor);
    commit.write(results.solution.result, b);
  }

  // After a device fault, completes the factor and then the solution on the host. `progress` counts
  // the columns of the factor (output 0) and of the solution (output 1) that were written.
  Index finish(const Progress& progress, const HostBlas& host) const {
    const Index info = Potrf::finish(progress, host);
    return info != 0 ? info : Potrs{a, b}.solve_from(progress.columns[1], host);
  }

  Index by_halves(const Parts& parts) const {
    const Index info = run_part(parts, Potrf{a});
    return info != 0 ? info : run_part(parts, Potrs{a, b});
  }

  MatrixView b;
};

}  // namespace offblas
