#pragma once

#include "offload/worker/emulation_kernels.hpp"
#include "offload/worker/kernel_set.hpp"
#include "offload/worker/lapack_kernels.hpp"

namespace offblas {

struct WrongAnswer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Runs the kernels on small whole numbers, on both sides of a tile's edges and through every stage,
// and throws WrongAnswer unless each result is exact. A variant may rely on more than OpenCL
// promises only because of this.
void qualify(KernelSet& kernels, const command::Prepare& variant, const cl::Context& context,
             const cl::CommandQueue& queue);

// Whether the kernels take subnormal numbers for zero, as OpenCL allows in single precision.
bool flushes_subnormals(KernelSet& kernels, const command::Prepare& variant,
                        const cl::Context& context, const cl::CommandQueue& queue);

// Factorises a panel of several leaves, with more rows than work-items, in each of the three ways,
// and by the cooperative kernel.
void qualify(EmulationKernels& kernels, KernelSet& native, const command::Prepare& variant,
             const cl::Context& context, const cl::CommandQueue& queue);
void qualify(LapackKernels& kernels, const command::Prepare& variant, const cl::Context& context,
             const cl::CommandQueue& queue);

}  // namespace offblas
