#pragma once

#include <memory>
#include <set>

#include "offload/protocol/spin_lock.hpp"
#include "offload/verify/probe.hpp"
#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

// y' * M, for each group y of a probe: one sum for each group and each column of M.
class OperandSums : public std::enable_shared_from_this<OperandSums> {
 public:
  OperandSums(std::shared_ptr<const Probe> probe, const MatrixView& matrix);

  const MatrixView& matrix() const { return matrix_; }

  // For the transfer of `source`, which is this block of the matrix. Nothing if an earlier transfer
  // has had it. With `is_image`, it stands for what a mirrored matrix does not store.
  std::unique_ptr<Tap> tap(const MatrixView& source, const LineLayout& layout,
                           bool is_image = false);

  // A group's sums are those of all layers together: a mirror image has a layer of its own, so that
  // threads that walk in different directions never meet.
  Index layers() const { return matrix_.shape.is_mirrored() ? 2 : 1; }
  const std::byte* sums(Index group, Index layer, Index first_col = 0) const;

  // The columns in which a group has anything.
  Range columns_of(Index group) const;

  bool is_finite(Index group) const;

  // Takes a group's sums anew from the caller's memory, without the rows that the probe excludes.
  void recompute(Index group);

 private:
  class Adder;
  struct alignas(64) Stripe : SpinLock {};

  std::byte* sums_to_write(Index group, Index layer, Index first_col);
  void allocate(Index group);

  std::shared_ptr<const Probe> probe_;
  MatrixView matrix_;
  std::vector<std::vector<std::byte>> groups_;
  std::set<std::tuple<Index, Index, bool>> tapped_;
  std::array<Stripe, 32> stripes_;
};

}  // namespace offblas
