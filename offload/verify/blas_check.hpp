#pragma once

#include <mutex>

#include "heuristics/tile_plan.hpp"
#include "offload/verify/block_sums.hpp"
#include "offload/verify/operand_sums.hpp"

namespace offblas {

// Checks every element of one BLAS problem. The result is cut into blocks, and for each, y' * C * x
// must equal (y' * A) * (B * x). In a solve, (y' * A) * (X * x) must equal y' * B * x. The copy
// threads take all sums as the data passes, in any order, so nothing is read twice.
class BlasCheck : public std::enable_shared_from_this<BlasCheck> {
 public:
  // No window of a download is longer than `window_bytes`, unless one line is.
  BlasCheck(const Problem& problem, const TilePlan& plan, Index window_bytes);

  // For the upload of a block of an operand, given as rows by depth. Nothing if it has been added
  // up before. Blocks must be cut as the plan has it.
  std::unique_ptr<Tap> tap(Operand operand, Index term, const MatrixView& source,
                           const Block& block);

  // The same for a block that a mirrored operand does not store. `stored` is its transpose.
  std::unique_ptr<Tap> tap_image(Operand operand, const MatrixView& stored, const Block& block);

  // For the upload of a solve's right-hand sides, before the same tile's check.
  std::shared_ptr<Tap> tap_right_sides(const Block& tile);

  std::unique_ptr<DownloadCheck> check_of(const Block& tile);

 private:
  class Tile;

  // The rows of the result with the left operands, or its columns with the right ones.
  struct Side {
    Side(Precision precision, std::vector<Index> bounds);

    // Excludes the lines of a group that hold NaN or Inf, which would blind it to the others.
    void exclude_non_finite(Index group);

    std::shared_ptr<Probe> probe;
    std::vector<std::shared_ptr<OperandSums>> terms;
    std::vector<std::once_flag> has_excluded;
  };

  struct Expectation {
    Scalar value;
    double magnitude = 0;
  };

  LineLayout layout_of(const Block& tile) const;
  OperandSums& sums_of(Operand operand, Index term) const;
  Expectation expectation(Index row_group, Index col_group) const;
  bool may_examine(const Block& block);

  Problem problem_;
  bool may_decline_;                   // Every multiply is emulated, and none has a fallback.
  double chain_length_;                // The most additions that follow each other in one sum.
  std::shared_ptr<Side> rows_, cols_;  // The same, if the operands are.
  std::shared_ptr<BlockSums> right_sides_;
  std::atomic<double> elements_to_examine_;
  std::atomic<int> false_alarms_ = 0;
  std::atomic<double> slack_ = 1;  // Grows when this data has shown that it rounds worse than most.
};

}  // namespace offblas
