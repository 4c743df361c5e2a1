#pragma once

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Negates each column whose largest element has a negative real part. Eigenvectors thereby get the
// same signs as LAPACK's inverse iteration gives them.
struct Orient {
  static constexpr KernelOrigin kOrigin{
      ProgramId::reductions, Activity::copy, {&opencl::lapack_orient}};

  DeviceMatrix vectors;

  const DeviceMatrix& subject() const { return vectors; }
  Footprint footprint() const { return {.written = {vectors.extent()}}; }
  StreamCost cost(const Blocking&) const { return {.launches = 1}; }

  void validate(const Validator& /*check*/) const {
    require_valid(vectors.lies_by_columns(), "vectors are laid out wrongly");
  }

  void launch(Launches& launches) const {
    launches.add_groups("orient", vectors.cols)
        .address(vectors)
        .int64(vectors.col_stride)
        .int32(vectors.rows);
  }
};

}  // namespace offblas::command
