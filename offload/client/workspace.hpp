#pragma once

#include "offload/client/steps.hpp"

namespace offblas {

// Hands out the device memory of one call. Each pool is reused in a circle; the worker holds back a
// command until earlier ones are done with its memory, so nothing is ever freed.
class Workspace {
 public:
  Workspace(Steps& steps, const TilePlan& plan) : steps_(steps), plan_(plan) {}

  Region allocate(Pool pool, Index bytes);
  PackedView allocate_packed(Factor factor, Precision precision, Index rows, Index depth);

  // Uploads a matrix as it lies.
  DeviceView upload(const MatrixView& from);

 private:
  Steps& steps_;
  const TilePlan& plan_;
  PoolBytes used_{};
};

// How a matrix lies in `region` when it crosses the link: dense, in the order of the host's memory.
DeviceView dense_like(const MatrixView& host, const Region& region);

}  // namespace offblas
