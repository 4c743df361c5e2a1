#pragma once

#include "offload/protocol/steps.hpp"

namespace offblas {

// Hands out the device memory of one call. Each pool is reused in a circle; the worker holds back a
// command until earlier ones are done with its memory, so nothing is ever freed.
class Workspace {
 public:
  Workspace(Steps& steps, Index total_limit) : steps_(steps), total_limit_(total_limit) {}

  Steps& steps() const { return steps_; }

  // Pools that are large enough stay, so that a batch's next group overlaps the last.
  void reserve(const PoolBytes& bytes);

  Region allocate(Pool pool, Index bytes);
  PackedView allocate_packed(const PackedLayout& layout, Index rows, Index depth);

  // With split-K among these units, if that pays.
  void multiply(const command::Multiply& product, const ComputeUnits& units);

  // Checks and writes a block of the result. `region` holds sample_bytes, and then `values`.
  void deliver(const Problem& problem, const Block& block, const Region& region,
               const DeviceMatrix& values);

  // Uploads an input as it lies, unless it is still there from a moment ago, as when both operands
  // are one matrix.
  DeviceMatrix upload(const MatrixView& from);

 private:
  struct Staged {
    MatrixView source;
    Region region;
  };

  Steps& steps_;
  Index total_limit_;
  PoolBytes capacity_{}, used_{};
  std::array<Staged, 4> staged_{};  // Newest first.
};

// The bytes for a block of the result with its sample ahead, and where in them its values lie.
Index delivery_bytes(const Problem& problem, const Block& block);
Region values_within(const Region& region, const Problem& problem, const Block& block);

inline DeviceMatrix dense_by_columns(const Region& region, Precision precision, Index rows,
                                     Index cols) {
  return {region.pool, precision, false, region.offset / element_bytes(precision),
          rows,        cols,      1,     rows};
}

// How a matrix lies in `region` when it crosses the link: dense, in the order of the host's memory.
DeviceMatrix dense_like(const MatrixView& host, const Region& region);

}  // namespace offblas
