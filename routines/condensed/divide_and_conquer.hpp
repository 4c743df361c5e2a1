#pragma once

#include <atomic>

#include "routines/condensed/host_driver.hpp"
#include "routines/condensed/merge_tree.hpp"

namespace offblas {

// The host's part of the divide-and-conquer eigensolver and SVD, always in double precision. The
// matrix is split into independent blocks at its negligible off-diagonal elements, and each block
// is halved repeatedly down to small leaves. This class computes the values, the vectors of the
// leaves, and for each merge of two halves the "factor": the matrix by which the device must
// multiply the halves' vectors.
class DivideAndConquer {
 public:
  // `smallest_scale` is the size of the smallest elements that matter in the original matrix.
  // Deflation drops only terms that are negligible even compared with that size.
  DivideAndConquer(const Condensed& matrix, double smallest_scale, bool has_vectors,
                   const HostDriver& driver);

  const MergeTree& tree() const { return tree_; }

  // Solves one level of the tree on the stream's host threads. The levels must be solved in order,
  // from the leaves at level 0. Returns false if an iteration has not converged or memory has run
  // out.
  bool solve(std::size_t level, Stream& stream);

  // Writes column `col` of the matrix for node `index` of a solved `level` into `to`, in the
  // precision of `to`: a leaf's vectors at level 0, and a merge's factor above. Other threads may
  // call this function while later levels are being solved.
  void write_column(std::size_t level, std::size_t index, Vectors side, Index col,
                    const MatrixView& to) const;

  // The eigenvalues or singular values, once the last level is solved. They are sorted only within
  // each independent block.
  const std::vector<double>& values() const { return spectrum_.values; }

 private:
  // A diagonal block that is small enough for the host to compute its vectors in full.
  struct Leaf {
    Range range;
    // The left and the right vectors, each a column-major square. A side that is not wanted is
    // empty.
    std::array<std::vector<double>, 2> vectors;
  };

  // Solves `part` of a leaf on one thread, by recursive halving down to single elements.
  void solve_in_leaf(Leaf& leaf, const Subproblem& part);
  // Merges the two solved halves of `part`, and updates the leaf's vectors on the host.
  void merge_in_leaf(Leaf& leaf, const Subproblem& part);
  void note_leaf_of_host(Leaf& leaf, const Subproblem& part);

  // Runs all merges of one level above the leaves, sharing their secular equations among the
  // threads.
  void solve_merges(std::size_t level, Stream& stream);
  void take_signs_of_host(Range columns);
  void for_each(Stream& stream, Index turns, const std::function<void(Index)>& body);

  // The input, with its negligible off-diagonal elements set to zero.
  Condensed matrix_;
  MergeTree tree_;
  MergeLimits limits_;

  // The host's LAPACK if the vectors must get the signs that it would give them, and otherwise
  // null.
  const Lapack* sign_source_;
  Spectrum spectrum_;
  std::vector<Leaf> leaves_;
  // The merge of each node of `tree_`, indexed by level and then by node. Level 0 has no merges.
  std::vector<std::vector<std::optional<Merge>>> merges_;

  // The subproblems that LAPACK's own divide and conquer would treat as leaves, each stored at the
  // index of its first row.
  std::vector<Subproblem> host_leaves_;

  // For each column of the vectors, 1 or -1: the sign by which its last merge or its leaf
  // multiplies it.
  std::vector<double> final_signs_;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace offblas
