#pragma once

#include "offload/worker/kernel_arguments.hpp"

namespace offblas {

// The kernels of the factorisations in one precision, and how commands become their launches.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
class PanelKernels {
 public:
  PanelKernels(const cl::Program& program, const KernelParameters& variant);

  cl::Event launch(const command::Copy& copy, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);
  cl::Event launch(const command::SwapRows& swap, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);

  // Many launches. Returns the event of the last.
  cl::Event launch(const command::Panel& panel, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);

 private:
  cl::Event enqueue(const cl::CommandQueue& queue, const cl::Kernel& kernel, Index groups) const;

  cl::Kernel copy_, swap_rows_, lu_leaf_, lu_apply_, cholesky_, qr_leaf_, qr_apply_;
  Index group_items_;
};

}  // namespace offblas
