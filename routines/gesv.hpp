#pragma once

#include "kernels/lapack/aux_layout.hpp"
#include "routines/getrf.hpp"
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
    Solution solution;
  };

  std::array<Work, 2> work() const { return {Getrf::work()[0], substitution_work(a, b)}; }

  Results run(Stream& stream) const {
    const DeviceMatrix lu = stream.upload(a), x = stream.upload(b);
    const DeviceMatrix pivots = getrf(stream, lu);
    stream.laswp(x, pivots);
    return {{lu, pivots}, substitute(stream, lu_triangles(lu), x)};
  }

  Verdict check(Verifier& verifier, Results& results) const {
    Getrf::Results& factors = results.factors;
    if (const Verdict verdict = Getrf::check(verifier, factors); verdict != Verdict::right)
      return verdict;
    const std::vector<Index> sources =
        sources_of_rows(a.rows, [&](Index row) { return pivot_in(factors.checked_pivots, row); });
    const Elements right_sides = elements_of(b);
    return check_solution(verifier, sample_rows(verifier, lu_triangles(factors.lu)),
                          results.solution,
                          [&](Index row, Index col) { return right_sides(sources[row], col); });
  }

  void write(Commit& commit, const Results& results) const {
    Getrf::write(commit, results.factors);
    commit.write(results.solution.x, b);
  }

  Index finish(const Progress& progress, const HostBlas& host) const {
    const Index info = Getrf::finish(progress, host);
    return info != 0 ? info : Getrs{a, ipiv, b}.solve_from(progress.columns[1], host);
  }

  MatrixView b;
};

}  // namespace offblas
