#pragma once

#include <atomic>

#include "routines/condensed/host_driver.hpp"
#include "routines/condensed/merge_tree.hpp"

namespace offblas {

// The host's part of divide and conquer, in double precision. The matrix is split into blocks at
// its negligible elements, and each block is torn into halves down to leaves. This class finds the
// vectors of the leaves, and the factors of the merges above them.
class DivideAndConquer {
 public:
  // Deflation drops only what is negligible beside `smallest_scale`.
  DivideAndConquer(const Condensed& matrix, double smallest_scale, bool has_vectors,
                   const HostDriver& driver);

  const MergeTree& tree() const { return tree_; }

  // Each level in its turn, on the stream's threads. False if it has failed to converge.
  bool solve(std::size_t level, Stream& stream);

  // One column of a merge's factor, or of a leaf's vectors, in the precision of `to`. It may be
  // called while later levels are solved.
  void write_column(std::size_t level, std::size_t index, Vectors side, Index col,
                    const MatrixView& to) const;

  // After the last level. They are in order within each block.
  const std::vector<double>& values() const { return spectrum_.values; }

 private:
  struct Leaf {
    Range range;
    std::array<std::vector<double>, 2> vectors;  // Left and right, by columns. Empty if unwanted.
  };

  void solve_within(Leaf& leaf, const Subproblem& part);
  void merge_within(Leaf& leaf, const Subproblem& part);
  void note_leaf_of_host(Leaf& leaf, const Subproblem& part);
  void solve_merges(std::size_t level, Stream& stream);
  void take_signs_of_host(Range columns);
  void for_each(Stream& stream, Index turns, const std::function<void(Index)>& body);

  Condensed matrix_;  // With zeros where it splits.
  MergeTree tree_;
  MergeLimits limits_;
  const Lapack* lends_signs_;  // Null unless the vectors are to have its signs.
  Spectrum spectrum_;
  std::vector<Leaf> leaves_;
  std::vector<std::vector<std::optional<Merge>>> merges_;  // By levels.
  std::vector<Subproblem> leaves_of_host_;                 // Each at its first row.
  std::vector<double> final_signs_;                        // Of each column: 1 or -1.
  std::atomic<bool> has_failed_ = false;
};

}  // namespace offblas
