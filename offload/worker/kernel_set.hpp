#pragma once

#include "offload/worker/kernel_arguments.hpp"

namespace offblas {

// The kernels of one built variant, and how commands become their arguments.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
class KernelSet {
 public:
  KernelSet(const cl::Program& program, const cl::Device& device, const KernelParameters& variant);

  cl::Event launch(const command::Pack& pack, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);
  cl::Event launch(const command::Multiply& multiply, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);
  cl::Event launch(const command::Reduce& reduce, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);
  cl::Event launch(const command::Triangle& triangle, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);

 private:
  cl::Kernel pack_;
  cl::Kernel multiply_;
  cl::Kernel reduce_;
  cl::Kernel triangle_;
  cl::Kernel solve_;
  Index pack_group_depth_;
  Index reduce_group_items_ = 0;
  Index triangle_group_columns_ = 0;
};

}  // namespace offblas
