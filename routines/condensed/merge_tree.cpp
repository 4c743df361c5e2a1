#include "routines/condensed/merge_tree.hpp"

namespace offblas {
namespace {

// Halves `block` until no part is larger than a leaf. Returns the subproblems level by level, with
// the leaves first and the whole block last.
std::vector<std::vector<Subproblem>> levels_of_halves(const Condensed& matrix,
                                                      const Subproblem& block) {
  std::vector<std::vector<Subproblem>> levels{{block}};
  const auto is_large = [](const Subproblem& each) {
    return each.range.size() > MergeTree::kLargestLeaf;
  };
  while (std::ranges::any_of(levels.front(), is_large)) {
    std::vector<Subproblem> halves;
    for (const Subproblem& each : levels.front())
      std::ranges::copy(each.halves(matrix), std::back_inserter(halves));
    levels.insert(levels.begin(), std::move(halves));
  }
  return levels;
}

}  // namespace

MergeTree MergeTree::of(const Condensed& matrix, std::span<const Range> blocks) {
  MergeTree tree{.levels = {{}}, .blocks = blocks.size()};
  for (const Range block : blocks) {
    const Subproblem whole = Subproblem::of_block(matrix, block);
    // Consecutive small blocks share one leaf, so that a matrix that splits into thousands of
    // blocks needs only a few uploads.
    if (std::vector<Node>& leaves = tree.levels.front();
        !leaves.empty() && leaves.back().is_final &&
        leaves.back().range().size() + block.size() <= kLargestLeaf) {
      leaves.back().parts.push_back(whole);
      continue;
    }
    const auto own_levels = levels_of_halves(matrix, whole);
    tree.levels.resize(std::max(tree.levels.size(), own_levels.size()));
    for (std::size_t level = 0; level < own_levels.size(); ++level) {
      for (const Subproblem& each : own_levels[level])
        tree.levels[level].push_back({.parts = {each}, .is_final = level + 1 == own_levels.size()});
    }
  }
  return tree;
}

}  // namespace offblas
