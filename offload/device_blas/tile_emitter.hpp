#pragma once

#include "offload/device_blas/arena.hpp"
#include "offload/device_blas/resident/resident_copy.hpp"
#include "offload/verify/blas_check.hpp"

namespace offblas {

// The operands of a BLAS call that are on the device already.
struct ResidentInputs {
  // The copy of a whole operand, in any transposition, or null if that operand must be uploaded.
  std::function<ResidentCopy*(const MatrixView& operand)> copy_of = [](const MatrixView&) {
    return nullptr;
  };
  // Called before the first download is emitted. It throws unless the copies are proved to be
  // current. Meanwhile the device is already computing. Empty if no operand is resident.
  std::function<void()> confirm{};
};

// Emits the uploads, multiplies and downloads of a BLAS call's tiles, and attaches the sums of the
// call's check to them.
class TileEmitter {
 public:
  TileEmitter(Steps& steps, Index total_limit, const ResidentInputs& resident)
      : steps_(steps),
        total_limit_(total_limit),
        resident_(resident),
        arena_(steps, MemoryPlan{}) {}

  Steps& steps() const { return steps_; }

  // Makes the device's memory pools at least this large. Pools that are large enough stay as they
  // are, so that a batch's next group can overlap the last.
  void reserve(const PoolBytes& bytes);

  Region allocate(Pool pool, Index bytes) { return arena_.allocate_transient(pool, bytes); }
  PackedView allocate_packed(const PackedLayout& layout, Index rows, Index depth);

  // Emits a multiply, which is emulated if the plan says so, or else split along the depth among
  // these compute units if that pays.
  void multiply(const command::Multiply& product, const ComputeUnits& units);

  // The uploads and tiles that follow belong to this problem.
  void begin(const Problem& problem, const TilePlan& plan);

  // Uploads a block of an operand to the staging pool, unless the operand is resident, or the block
  // is still there from a moment ago, as when both operands are one matrix. An operand is given as
  // rows by depth, so a right one is transposed.
  DeviceMatrix upload(Operand operand, Index term, const MatrixView& matrix, const Block& block);

  // Uploads a stored block of a symmetric or Hermitian operand. The flags tell the check whether
  // the block will be used as itself, as its mirror image, or as both.
  DeviceMatrix upload_mirrored(Operand operand, const MatrixView& matrix, const Block& block,
                               bool is_itself, bool is_image);

  // Uploads a tile of a solve's right-hand sides, into the region that the same tile of the
  // solution is later downloaded from.
  void upload_right_sides(const Block& tile, const Region& region);

  // Downloads a block of the result, which is checked and then written to the caller's memory.
  void deliver(const Block& tile, const Region& region);

 private:
  struct Staged {
    MatrixView source;
    Region region;
  };

  DeviceMatrix upload(const MatrixView& from, Taps taps);

  Steps& steps_;
  Index total_limit_;
  const ResidentInputs& resident_;
  bool has_confirmed_ = false;
  // Set for a thin product, whose check takes its sums after the uploads and not during them.
  bool sums_later_ = false;
  Arena arena_;
  // The last few uploads that are still in the staging pool, newest first.
  std::array<Staged, 4> staged_{};
  Problem problem_{};
  std::optional<Emulation> emulation_{};
  // Null unless data moves, so that the replay in a recovery needs no memory.
  std::shared_ptr<BlasCheck> check_;
};

// The layout that a matrix has in `region` after an upload or before a download: without gaps, by
// rows or by columns as in the host's memory.
DeviceMatrix dense_like(const MatrixView& host, const Region& region);

}  // namespace offblas
