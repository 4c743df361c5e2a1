#pragma once

#include "routines/condensed/merge.hpp"

namespace offblas {

// The recursion tree of divide and conquer. Each independent block of a tridiagonal or bidiagonal
// matrix is halved down to leaves, whose vectors the host computes in full. For each merge above
// the leaves, the device multiplies the vectors of the two halves by a matrix from the host.
struct MergeTree {
  // The largest order of a leaf.
  static constexpr Index kLargestLeaf = 96;

  // A leaf or a merge. Each node covers one diagonal block of the matrix of vectors, and the host
  // uploads one square matrix for it.
  struct Node {
    // Usually one subproblem. A leaf may instead hold several small, consecutive independent
    // blocks.
    std::vector<Subproblem> parts;
    // Whether the node is the root of its block, so that no later merge changes its vectors.
    bool is_final = false;

    Range range() const { return {parts.front().range.begin, parts.back().range.end}; }
  };

  static MergeTree of(const Condensed& matrix, std::span<const Range> blocks);

  // levels[0] holds the leaves. Each node of a later level merges two nodes of the level before.
  std::vector<std::vector<Node>> levels;
  // The number of independent blocks into which the matrix splits.
  std::size_t blocks;
};

}  // namespace offblas
