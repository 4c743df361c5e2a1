#pragma once

#include <memory>

#include "offload/protocol/spin_lock.hpp"
#include "offload/verify/probe.hpp"
#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

// y' * C * x, for each block of a tile C where a group y of the rows' probe meets a group x of the
// columns'.
class BlockSums final : public Tap {
 public:
  struct Sum {
    Scalar value;
    long double squares = 0;  // Of the elements.
    bool has_finite_excluded = false;

    void merge(const Sum& other) {
      value += other.value;
      squares += other.squares;
      has_finite_excluded |= other.has_finite_excluded;
    }
  };

  BlockSums(std::shared_ptr<const Probe> rows, std::shared_ptr<const Probe> cols,
            const LineLayout& tile);

  void add(const MatrixView& values, const Block& place, const Fetch& fetch) override;

  const Sum& of(Index row_group, Index col_group) const {
    return tile_.lines_are_rows ? sums_[place_of(col_group, row_group)]
                                : sums_[place_of(row_group, col_group)];
  }

 private:
  Index place_of(Index along_group, Index line_group) const {
    return (line_group - line_groups_.begin) * along_groups_.size() + along_group -
           along_groups_.begin;
  }
  Sum sum_run(const std::byte* run, Index group, Range along, double weight) const;

  LineLayout tile_;
  std::shared_ptr<const Probe> along_, lines_;
  Range along_groups_, line_groups_;
  SpinLock lock_;
  std::vector<Sum> sums_;
};

}  // namespace offblas
