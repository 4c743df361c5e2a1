#pragma once

#include "offload/worker/kernel_arguments.hpp"

namespace offblas {

// The kernels of kernels/emulation/, and how a command becomes their launches.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
class EmulationKernels {
 public:
  // The start of a workspace. The number of moduli comes first, and is zero if the product was
  // declined.
  using Header = std::array<cl_int, 4>;

  explicit EmulationKernels(const cl::Program& program);

  // `header` is written by the time of the last event.
  Events launch(const command::Emulate& emulate, const PoolBuffers& pools,
                const cl::CommandQueue& queue, Header& header);

 private:
  cl::Kernel measure_, quick_guard_, bound_, multiply_, guard_, convert_, reconstruct_;
};

}  // namespace offblas
