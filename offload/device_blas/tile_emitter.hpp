#pragma once

#include "offload/device_blas/arena.hpp"
#include "offload/verify/blas_check.hpp"

namespace offblas {

// Emits the uploads, multiplies and downloads of a BLAS call's tiles, and attaches the sums of the
// call's check to them.
class TileEmitter {
 public:
  TileEmitter(Steps& steps, Index total_limit)
      : steps_(steps), total_limit_(total_limit), arena_(steps, MemoryPlan{}) {}

  Steps& steps() const { return steps_; }

  // Pools that are large enough stay, so that a batch's next group overlaps the last.
  void reserve(const PoolBytes& bytes);

  Region allocate(Pool pool, Index bytes) { return arena_.allocate_transient(pool, bytes); }
  PackedView allocate_packed(const PackedLayout& layout, Index rows, Index depth);

  // Emulated as the plan has it, or else with split-K among these units, if that pays.
  void multiply(const command::Multiply& product, const ComputeUnits& units);

  // The uploads and tiles that follow belong to this problem.
  void begin(const Problem& problem, const TilePlan& plan);

  // Uploads a block of an operand as it lies, unless it is still there from a moment ago, as when
  // both operands are one matrix. An operand is rows by depth, so a right one is transposed.
  DeviceMatrix upload(Operand operand, Index term, const MatrixView& matrix, const Block& block);

  // The same for a mirrored operand. The block may serve as itself, as its mirror image, or as
  // both.
  DeviceMatrix upload_mirrored(Operand operand, const MatrixView& matrix, const Block& block,
                               bool is_itself, bool is_image);

  // Of a solve, into the region that the same tile is delivered from.
  void upload_right_sides(const Block& tile, const Region& region);

  // Checks and writes a block of the result.
  void deliver(const Block& tile, const Region& region);

 private:
  struct Staged {
    MatrixView source;
    Region region;
  };

  DeviceMatrix upload(const MatrixView& from, Taps taps);

  Steps& steps_;
  Index total_limit_;
  Arena arena_;
  std::array<Staged, 4> staged_{};  // Newest first.
  Problem problem_{};
  std::optional<Emulation> emulation_{};
  std::shared_ptr<BlasCheck> check_;  // Only if data moves, so that a replay needs no memory.
};

// How a matrix lies in `region` when it crosses the link: dense, in the order of the host's memory.
DeviceMatrix dense_like(const MatrixView& host, const Region& region);

}  // namespace offblas
