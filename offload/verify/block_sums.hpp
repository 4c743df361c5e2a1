#pragma once

#include <memory>

#include "offload/protocol/spin_lock.hpp"
#include "offload/verify/probe.hpp"
#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

// Accumulates y' * C * x for each block of a tile C while the tile is copied. The random probe
// vectors y (for the rows) and x (for the columns) are cut into groups, and a block is where a
// group of y meets a group of x. The tile passes as lines, its contiguous columns or rows, and
// "along" names the dimension within a line.
class BlockSums final : public Tap {
 public:
  // What is accumulated for one block. `value` is y' * C * x.
  struct Sum {
    Scalar value;

    // The sum of the squared absolute values of the block's elements.
    long double squares = 0;

    // Whether a finite element was found in a row or column that is excluded from the check because
    // its operand holds NaN or Inf.
    bool has_finite_excluded = false;

    void merge(const Sum& other) {
      value += other.value;
      squares += other.squares;
      has_finite_excluded |= other.has_finite_excluded;
    }
  };

  BlockSums(const std::shared_ptr<const Probe>& rows, const std::shared_ptr<const Probe>& cols,
            const LineLayout& tile);

  void add(const MatrixView& values, const Block& place, const Fetch& fetch) override;

  Index block_count() const { return std::ssize(sums_); }

  // Numbers the tile's blocks from zero, given a block's group within a line and its group of
  // lines.
  Index block_index(Index along_group, Index line_group) const {
    return (line_group - line_groups_.begin) * along_groups_.size() + along_group -
           along_groups_.begin;
  }
  const Sum& sum_of_block(Index index) const { return sums_[index]; }

 private:
  // Sums the contiguous elements at `run`, which are the indices `along` of one line and lie in one
  // `group`. `weight` is the probe vector's entry for that line.
  Sum sum_run(const std::byte* run, Index group, Range along, double weight) const;

  LineLayout tile_;
  std::shared_ptr<const Probe> along_probe_, line_probe_;
  Range along_groups_, line_groups_;

  // Guards `sums_`.
  SpinLock lock_;
  std::vector<Sum> sums_;
};

}  // namespace offblas
