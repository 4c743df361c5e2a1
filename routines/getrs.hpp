#pragma once

#include "routines/getrf.hpp"
#include "routines/substitution.hpp"

namespace offblas {

bool has_valid_pivots(const MatrixView& lu, Pivots ipiv);

struct Getrs {
  static constexpr const char* kHostRoutines = "getrs laswp";

  static Getrs decode(Decoding& call, Flag trans, Number n, Number nrhs, In a, Number lda, In ipiv,
                      In b, Number ldb) {
    return {call.matrix(a, n, n, lda), call.pivots(ipiv), call.matrix(b, n, nrhs, ldb),
            call.op(trans)};
  }

  struct Results {
    Sealed x;
    Equation factors;
    SolutionCheck solution;
    std::optional<Equation> swapped;  // If rows are swapped last.
    std::vector<Index> sources;       // Of the rows, as the pivots permute them.
  };

  std::array<Work, 1> work() const { return {substitution_work(a, b)}; }
  bool is_plainly_unusual(const HostBlas&) const { return !has_valid_pivots(a, ipiv); }
  Results run(Stream& stream) const;
  Verdict check(Verifier& verifier, Results& results) const;
  void write(Commit& commit, const Results& results) const { commit.write(results.x, b); }
  Index finish(const Progress& progress, const HostBlas& host) const {
    return solve_from(progress.columns[0], host);
  }
  Index solve_from(Index column, const HostBlas& host) const;
  Index by_halves(const Parts& parts) const;

  MatrixView a;
  Pivots ipiv;
  MatrixView b;
  Op op = Op::none;
};

}  // namespace offblas
