#pragma once

#include <map>
#include <memory>

#include "offload/protocol/commands.hpp"
#include "offload/worker/launch_order.hpp"

namespace offblas {

using PoolBuffers = std::array<cl::Buffer, kPoolCount>;

// A command whose launches have been enqueued.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
struct Enqueued {
  Events events;
  std::shared_ptr<cl_int> moduli_count{};  // Of an emulation. It is valid after the last event.
};

// One client's kernels from one built program. Kernels hold their arguments, so clients cannot
// share them. NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
class KernelSet {
 public:
  // All clients of a device share the `cooperative_order`.
  KernelSet(const cl::Context& context, cl::Program program, cl::Device device,
            const KernelParameters& variant, LaunchOrder& cooperative_order);

  // Enqueues a command of this program. Qualification forbids cooperation, so that it can test the
  // other kernels on a small panel too.
  Enqueued launch(const KernelCommand auto& command, const PoolBuffers& pools,
                  const cl::CommandQueue& queue, bool may_cooperate = true) {
    Launches launches{
        .variant = variant_,
        .max_cooperative_rows = may_cooperate ? max_cooperative_rows_ : 0,
        .largest_group = [this](const char* name) { return kernel_named(name).largest_group; }};
    command.launch(launches);
    return enqueue(launches, pools, queue);
  }

  // The buffer through which the work-groups of a cooperative kernel exchange rows and sums of the
  // client's matrix. It is null until such a kernel has run.
  const cl::Buffer& mailbox() const { return mailbox_; }

 private:
  // NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
  struct Kernel {
    cl::Kernel handle;
    Index largest_group;
  };

  Kernel& kernel_named(const char* name);
  void renew_tags(const cl::CommandQueue& queue);
  void set_argument(cl::Kernel& kernel, cl_uint place, const KernelCall::Argument& argument,
                    const PoolBuffers& pools);
  Events enqueue_calls(std::span<const KernelCall> calls, const PoolBuffers& pools,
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
  cl_uint first_tag_ = 0;  // Of the latest cooperative command.
};

}  // namespace offblas
