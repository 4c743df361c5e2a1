#pragma once

#include <memory>
#include <set>

#include "offload/protocol/spin_lock.hpp"
#include "offload/protocol/steps.hpp"
#include "offload/verify/probe.hpp"
#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

// Accumulates y' * M for a matrix M while M is copied. The random probe vector y is cut into groups
// of consecutive rows, and each group gets its own sum for each column of M.
class OperandSums : public std::enable_shared_from_this<OperandSums> {
 public:
  OperandSums(std::shared_ptr<const Probe> probe, const MatrixView& matrix);

  const MatrixView& matrix() const { return matrix_; }

  // Returns the tap (a hook that sums data as it is copied) for the transfer of `source`, which is
  // the block `layout.block` of the matrix. Returns null if an earlier transfer has summed that
  // block. With `is_image`, the block lies in the unstored triangle of a symmetric or Hermitian
  // matrix, and `source` is the transpose of the stored block opposite.
  std::unique_ptr<Tap> tap(const MatrixView& source, const LineLayout& layout,
                           bool is_image = false);

  // Sums the whole matrix from the caller's memory, on the copy threads of `steps`, for a matrix
  // that no transfer will carry. `tap` returns null afterwards, and a second call does nothing.
  void sum_from_memory(Steps& steps);

  // The number of partial results (layers) that must be added to get a group's sums. The unstored
  // triangle of a symmetric or Hermitian matrix has a second layer, so that threads that sum by
  // rows and threads that sum by columns never write to the same memory.
  Index layers() const { return matrix_.shape.is_mirrored() ? 2 : 1; }

  // The address of one layer of a group's sums, from column `first_col` on. The sums are contiguous
  // elements in the matrix's precision.
  std::byte* sums(Index group, Index layer, Index first_col);

  // The columns in which a group's rows can be nonzero: all of them, unless the matrix is
  // triangular.
  Range columns_of(Index group) const;

  // Whether all the sums of a group are free of NaN and Inf.
  bool is_finite(Index group) const;

  // Recomputes a group's sums from the caller's memory, leaving out the rows that the probe vector
  // has excluded for holding NaN or Inf.
  void recompute(Index group);

 private:
  class SummingTap;

  // A lock on a cache line of its own. Each lock guards some stripes (column ranges) of the sums.
  struct alignas(64) Stripe : SpinLock {};

  // Allocates a group's sums on first use, and starts them with the diagonal's contribution if the
  // taps skip the diagonal.
  void allocate(Index group);

  std::shared_ptr<const Probe> probe_;
  MatrixView matrix_;

  // For each group, the sums of all its layers, one layer after the other.
  std::vector<std::vector<std::byte>> groups_;

  // The blocks that have been given a tap, as (first row, first column, is_image).
  std::set<std::tuple<Index, Index, bool>> tapped_;
  bool is_complete_ = false;  // Whether `sum_from_memory` has summed all blocks.
  std::array<Stripe, 32> stripes_;
};

}  // namespace offblas
