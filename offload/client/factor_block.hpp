#pragma once

#include "offload/client/workspace.hpp"

namespace offblas {

// One factor's share of the block on the device, packed panel by panel as it arrives. A problem
// with two terms has two matrices here, one behind the other in depth.
class FactorBlock {
 public:
  FactorBlock(const Problem& problem, const TilePlan& plan, Factor factor, Workspace& workspace);

  // A block that is on the device already stays there.
  void select(Range rows, Range depth);

  // Rows count from the start of the block.
  Range panel_after(Index rows) const {
    return {rows, std::min(rows + panel_rows_, block_.rows.size())};
  }
  void load(Range panel);
  PackedView packed(Index term, Range rows) const;

 private:
  void load_mirrored(const MatrixView& matrix, Range panel);

  Workspace& workspace_;
  PackedLayout layout_;
  Index panel_rows_;
  Index terms_;
  std::array<MatrixView, 2> matrices_;  // Rows by depth, so a right factor is transposed.
  Block block_;
  PackedView packed_{};
  Index loaded_rows_ = 0;
};

}  // namespace offblas
