#pragma once

#include "routines/condensed/merge.hpp"

namespace offblas {

// The plan of divide and conquer: each block of a condensed matrix is halved down to leaves, whose
// vectors the host makes whole. The device multiplies by the factors of the merges above those.
struct MergeTree {
  static constexpr Index kLargestLeaf = 96;

  // A square of the vectors that goes to the device as one matrix.
  struct Node {
    // One subproblem; or, in a leaf, several small blocks that follow each other.
    std::vector<Subproblem> parts;
    bool is_final = false;  // No merge follows it.

    Range range() const { return {parts.front().range.begin, parts.back().range.end}; }
  };

  static MergeTree of(const Condensed& matrix, std::span<const Range> blocks);

  // First the leaves. A node of a later level merges two of the level before it.
  std::vector<std::vector<Node>> levels;
  std::size_t blocks;
};

}  // namespace offblas
