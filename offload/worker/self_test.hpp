#pragma once

#include "offload/worker/kernel_set.hpp"

namespace offblas {

// Multiplies small whole numbers, over the edges of a tile and through every stage, and throws
// unless the answer is exact. A variant may rely on more than OpenCL promises only because of this.
void run_self_test(KernelSet& kernels, const command::Prepare& variant, const cl::Context& context,
                   const cl::CommandQueue& queue);

}  // namespace offblas
