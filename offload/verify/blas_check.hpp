#pragma once

#include <mutex>

#include "heuristics/tile_plan.hpp"
#include "offload/verify/block_sums.hpp"
#include "offload/verify/kept_sums.hpp"
#include "offload/verify/vector_sums.hpp"

namespace offblas {

// Checks every element of the device's result for one BLAS problem, with random probe vectors x and
// y (Freivalds' method). The result C is cut into blocks, and for each block y' * C * x must equal
// (y' * A) * (B * x) to within rounding. In a triangular solve A * X = B, (y' * A) * (X * x) must
// equal y' * B * x. The copy threads compute all these sums, in any order, while they upload and
// download the data, so nothing is read from memory twice.
class BlasCheck : public std::enable_shared_from_this<BlasCheck> {
 public:
  // Returns the kept sums of an operand that is resident on the device, and null for any other.
  using SumsOfResident = std::function<KeptSums*(const MatrixView& operand)>;

  // `steps.window_bytes()` limits the size of a window: the lines of a download that wait together
  // in the ring buffer for their verdict. Only a window of a single line may be larger.
  BlasCheck(const Problem& problem, const TilePlan& plan, Steps& steps,
            const SumsOfResident& sums_of_resident);

  // Returns the tap (a hook that sums data as it is copied) for the upload of `source`, which is
  // `block` of an operand of the product numbered `term`. The block is given as rows by depth, so a
  // right operand is transposed. Returns null if an earlier upload has summed the block already.
  // Blocks must be cut as in the tile plan.
  std::unique_ptr<Tap> tap(Operand operand, Index term, const MatrixView& source,
                           const Block& block);

  // Like `tap`, for a block in the unstored triangle of a symmetric or Hermitian operand. `stored`
  // is the block's mirror image across the diagonal, which is what is uploaded.
  std::unique_ptr<Tap> tap_mirror_image(Operand operand, const MatrixView& stored,
                                        const Block& block);

  // Returns the tap (a hook that sums data as it is copied) for the upload of one tile of a
  // triangular solve's right-hand sides. Call this before `download_check_of` for the same tile.
  std::shared_ptr<Tap> tap_right_sides(const Block& tile);

  // For a product whose uploads carry no taps: sums the operands from the caller's memory, and
  // computes what each block of the result must give. A thin call does that while the device
  // computes, so that it delays neither the upload nor the download.
  void expect_from_memory(Steps& steps);

  // Returns the check to attach to the download of one tile of the result.
  std::unique_ptr<DownloadCheck> download_check_of(const Block& tile);

 private:
  class TileCheck;

  // One dimension of the result, with its probe vector and that vector's products with the
  // operands: either the rows with the left operands (y' * A), or the columns with the right
  // operands (B * x).
  struct Side {
    // `operands` has one matrix for each product in the problem, as rows by depth.
    Side(std::span<const MatrixView> operands, const std::vector<Index>& bounds, Steps& steps,
         const SumsOfResident& sums_of_resident);

    // Within one group of the probe vector, gives zero weight to the operands' rows (columns, for
    // B) that hold NaN or Inf, and recomputes the group's sums. Such values would otherwise spoil
    // the sums, and hide errors in the group's other rows.
    void exclude_non_finite(Index group);

    std::shared_ptr<Probe> probe;

    // The operand's sums for each product in the problem: two for syr2k and her2k, otherwise one.
    std::vector<std::shared_ptr<OperandSums>> terms;

    // One flag for each group, so that only one thread runs `exclude_non_finite` on it.
    std::vector<std::once_flag> exclusion_done;
  };

  // The order in which the rows or columns of a tile of the result are transferred.
  LineLayout layout_of(const Block& tile) const;
  OperandSums& sums_of(Operand operand, Index term) const;

  // The value (y' * A) * (B * x) that one block of the result should give.
  InnerProduct expectation(Index row_group, Index col_group) const;

  // Deducts the cost of re-examining a block on the host from this call's budget. Returns false if
  // the budget was already spent.
  bool charge_examination(const Block& block);

  Problem problem_;
  bool is_thin_;  // Whether the call multiplies or solves a few vectors with a resident matrix.

  // Whether every multiply is emulated on int8 units with no native kernel to fall back on. The
  // device then marks results that it declined to compute with a special NaN.
  bool may_decline_;

  // The most consecutive additions that the device makes in one sum. Rounding errors grow with this
  // length.
  double chain_length_;

  // Both pointers refer to one object if the left and right operands are the same matrix, as in
  // syrk.
  std::shared_ptr<Side> rows_, cols_;

  // The values of `expectation`, by row group and then column group, if they were computed ahead.
  std::vector<InnerProduct> expected_;

  // For a triangular solve: the sums y' * B * x of the tile of right-hand sides that was queued
  // last.
  std::shared_ptr<BlockSums> right_sides_;

  // How many more operand elements the host may read to re-examine blocks that exceeded their
  // threshold.
  std::atomic<double> examination_budget_;

  // The number of blocks that exceeded their threshold, but proved right when re-examined.
  std::atomic<int> false_alarms_ = 0;

  // Multiplies every block's error threshold. The factor grows after repeated false alarms, which
  // show that this call's data has larger rounding errors than most.
  std::atomic<double> threshold_factor_ = 1;
};

}  // namespace offblas
