#pragma once

#include "offload/device_blas/tile_emitter.hpp"

namespace offblas {

// One operand's share of the block on the device, packed subblock by subblock as it arrives. A
// problem with two terms has two matrices here, one behind the other in depth.
class OperandBlock {
 public:
  OperandBlock(const Problem& problem, const TilePlan& plan, Operand operand, TileEmitter& emitter);

  // A block that is on the device already stays there.
  void select(Range rows, Range depth);

  // Rows count from the start of the block.
  Range subblock_after(Index rows) const {
    return {rows, std::min(rows + subblock_rows_, block_.rows.size())};
  }
  void load(Range subblock);
  PackedView packed(Index term, Range rows) const;

 private:
  void load_mirrored(const MatrixView& matrix, Range subblock);

  TileEmitter& emitter_;
  PackedLayout layout_;
  Index subblock_rows_;
  Index terms_;
  std::array<MatrixView, 2> matrices_;  // Rows by depth, so a right operand is transposed.
  Block block_;
  PackedView packed_{};
  Index loaded_rows_ = 0;
};

}  // namespace offblas
