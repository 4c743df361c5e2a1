#pragma once

#include <map>

#include "offload/protocol/commands.hpp"
#include "offload/worker/launch_order.hpp"

namespace offblas {

// A client's device buffers, indexed by Pool.
using PoolBuffers = std::array<cl::Buffer, kBufferCount>;

// One client's OpenCL kernel objects from one built program, and the code that enqueues them. A
// kernel object stores its arguments, so clients can share a program but not its kernel objects.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
class KernelSet {
 public:
  // `cooperative_order` must be the same object for all clients of the device. It keeps their
  // cooperative kernels, whose work-groups wait for each other, from running at the same time.
  KernelSet(const cl::Context& context, cl::Program program, cl::Device device,
            const KernelParameters& variant, LaunchOrder& cooperative_order);

  // Enqueues the kernels of a command that belongs to this program. The self-tests clear
  // `may_cooperate`, to reach the non-cooperative panel kernels even with a small panel.
  Enqueued launch(const KernelCommand auto& command, const PoolBuffers& pools,
                  const cl::CommandQueue& queue, bool may_cooperate = true) {
    Launches launches{
        .variant = variant_,
        .max_cooperative_rows = may_cooperate ? max_cooperative_rows_ : 0,
        .max_group_size = [this](const char* name) { return kernel_named(name).max_group_size; }};
    command.launch(launches);
    return enqueue(launches, pools, queue);
  }

  // The buffer through which the work-groups of a cooperative kernel exchange rows and sums of the
  // client's matrix. The buffer is null until the first cooperative kernel is launched.
  const cl::Buffer& mailbox() const { return mailbox_; }

 private:
  // NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
  struct Kernel {
    cl::Kernel handle;
    Index max_group_size;
  };

  // Returns the kernel object of this name, which is created on first use.
  Kernel& kernel_named(const char* name);
  void advance_mailbox_tags(const cl::CommandQueue& queue);
  void set_argument(cl::Kernel& kernel, cl_uint place, const KernelCall::Argument& argument,
                    const PoolBuffers& pools);
  Enqueued enqueue_calls(std::span<const KernelCall> calls, const PoolBuffers& pools,
                         const cl::CommandQueue& queue);
  Enqueued enqueue(const Launches& launches, const PoolBuffers& pools,
                   const cl::CommandQueue& queue);

  const cl::Context* context_;
  cl::Program program_;
  cl::Device device_;
  KernelParameters variant_;
  Index max_cooperative_rows_;
  LaunchOrder* cooperative_order_;
  std::map<std::string_view, Kernel> kernels_;
  cl::Buffer mailbox_;

  // The first of the mailbox tags (message identifiers) given to the latest cooperative command.
  cl_uint first_tag_ = 0;
};

}  // namespace offblas
