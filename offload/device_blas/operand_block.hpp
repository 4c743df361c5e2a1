#pragma once

#include "offload/device_blas/tile_emitter.hpp"

namespace offblas {

// The part of operand A or B that the current block of a product needs. It is packed on the device
// subblock by subblock, as it arrives. A problem with two terms, as syr2k is, has two matrices
// here, one behind the other in depth.
class OperandBlock {
 public:
  OperandBlock(const Problem& problem, const TilePlan& plan, Operand operand, TileEmitter& emitter);

  // Chooses the rows and the depth range of the next block. If those are the present ones, the
  // packed data stays on the device.
  void select(Range rows, Range depth);

  // The subblock that follows the first `rows` rows, which count from the start of the block.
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
  // The operand of each term, as rows by depth. A right operand is therefore transposed.
  std::array<MatrixView, 2> matrices_;
  Block block_;
  PackedView packed_{};
  Index loaded_rows_ = 0;
};

}  // namespace offblas
