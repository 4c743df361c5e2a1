#pragma once

#include "offload/worker/kernel_arguments.hpp"
#include "offload/worker/launch_order.hpp"

namespace offblas {

// The kernels of the factorisations in one precision, and how commands become their launches.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
class LapackKernels {
 public:
  LapackKernels(const cl::Context& context, const cl::Program& program,
                const KernelParameters& variant, Index compute_units,
                LaunchOrder& cooperative_order);

  cl::Event launch(const command::Copy& copy, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);
  cl::Event launch(const command::Laswp& swap, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);
  cl::Event launch(const command::Orient& orient, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);
  cl::Event launch(const command::Gemv& gemv, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);
  cl::Event launch(const command::Checksum& sum, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);

  Events launch(const command::Panel& panel, const PoolBuffers& pools,
                const cl::CommandQueue& queue);

  Events launch(const command::Latrd& latrd, const PoolBuffers& pools,
                const cl::CommandQueue& queue);
  Events launch(const command::Labrd& labrd, const PoolBuffers& pools,
                const cl::CommandQueue& queue);

  // For a panel that the cooperative kernels do not take.
  Events launch_by_leaves(const command::Panel& panel, const PoolBuffers& pools,
                          const cl::CommandQueue& queue);

  // The buffer through which a panel's work-groups exchange rows and sums of the client's matrix.
  const cl::Buffer& mailbox() const { return mail_; }
  bool has_used_mailbox() const { return last_tag_ != 0; }

 private:
  cl::Event enqueue(const cl::CommandQueue& queue, const cl::Kernel& kernel, Index groups) const;
  cl::Event enqueue_cooperative(const cl::CommandQueue& queue, const cl::Kernel& kernel,
                                Index rows) const;
  // The two kernels of a reduction, in turn. Their last argument is the step.
  Events enqueue_steps(const cl::CommandQueue& queue, Index steps, cl::Kernel& by_tiles,
                       std::array<Index, 2> tiles, cl::Kernel& by_rows, Index groups) const;
  Events launch_cooperative(const command::Panel& panel, const PoolBuffers& pools,
                            const cl::CommandQueue& queue);
  cl_uint take_tags(const cl::CommandQueue& queue);

  cl::Kernel copy_, laswp_, orient_, gemv_, checksum_, lu_leaf_, lu_apply_, cholesky_, qr_leaf_,
      qr_apply_, latrd_symv_, latrd_column_, labrd_gemv_, labrd_line_, lu_cooperative_,
      qr_cooperative_, cholesky_in_registers_;
  Index group_items_, max_cooperative_rows_;
  LaunchOrder* cooperative_order_;
  cl::Buffer mail_;
  cl_uint last_tag_ = 0;
};

}  // namespace offblas
