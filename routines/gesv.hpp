#pragma once

#include "routines/getrs.hpp"

namespace offblas {

struct Gesv : Getrf {
  static constexpr const char* kHostRoutines = "getrf laswp getrs";

  static Gesv decode(Decoding& call, Number n, Number nrhs, In a, Number lda, In ipiv, In b,
                     Number ldb) {
    // Libraries differ on whether they then factorise.
    if (nrhs == 0) call.handling = Handling::host_only;
    return {Getrf::decode(call, n, n, a, lda, ipiv), call.matrix(b, n, nrhs, ldb)};
  }

  struct Results {
    Getrf::Results factors;
    Sealed x;
    SolutionCheck solution;
  };

  std::array<Work, 2> work() const { return {Getrf::work()[0], substitution_work(a, b)}; }

  Results run(Stream& stream) const {
    const Probed lu = stream.upload(a), x = stream.upload(b);
    const DeviceMatrix pivots = getrf(stream, lu.matrix);
    stream.laswp(x.matrix, pivots);
    const Solution solution = substitute(stream, lu_triangles(lu.matrix), x);
    return {results_of(stream, lu, pivots), stream.seal(x.matrix), solution.check(stream)};
  }

  Verdict check(Verifier& verifier, Results& results) const {
    const Verdict verdict = Getrf::check(verifier, results.factors);
    return verdict != Verdict::right ? verdict
                                     : results.solution.judge(verifier, results.factors.sources);
  }

  void write(Commit& commit, const Results& results) const {
    Getrf::write(commit, results.factors);
    commit.write(results.x, b);
  }

  Index finish(const Progress& progress, const HostBlas& host) const {
    const Index info = Getrf::finish(progress, host);
    return info != 0 ? info : Getrs{a, ipiv, b}.solve_from(progress.columns[1], host);
  }

  MatrixView b;
};

}  // namespace offblas
