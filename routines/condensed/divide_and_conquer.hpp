#pragma once

#include <atomic>

#include "routines/condensed/merge.hpp"

namespace offblas {

// The host's part of divide and conquer, in double precision. The matrix is torn into halves down
// to leaves. This finds the vectors of the leaves, and the factors of the merges above them.
class DivideAndConquer {
 public:
  // At each level: first the leaves, and last the whole. Subproblem i is made of 2i and 2i + 1 of
  // the level before.
  static std::vector<std::vector<Subproblem>> levels_of(const Condensed& matrix);

  DivideAndConquer(Condensed matrix, bool has_vectors);

  // Each level in its turn, on the stream's threads. False if it has failed to converge.
  bool solve(std::size_t level, Stream& stream);

  // One column of a merge's factor, or of a leaf's vectors, in the precision of `to`. It may be
  // called while later levels are solved.
  void write_column(std::size_t level, std::size_t index, Vectors side, Index col,
                    const MatrixView& to) const;

  // After the last level.
  const std::vector<double>& values() const { return spectrum_.values; }

 private:
  struct Leaf {
    Range range;
    std::array<std::vector<double>, 2> vectors;  // Left and right, by columns. Empty if unwanted.
  };

  void solve_within(Leaf& leaf, const Subproblem& part);
  void solve_merges(std::size_t level, Stream& stream);
  void for_each(Stream& stream, Index turns, const std::function<void(Index)>& body);

  Condensed matrix_;
  std::vector<std::vector<Subproblem>> levels_;
  Spectrum spectrum_;
  std::vector<Leaf> leaves_;
  std::vector<std::vector<std::optional<Merge>>> merges_;  // By levels.
  std::atomic<bool> has_failed_ = false;
};

}  // namespace offblas
