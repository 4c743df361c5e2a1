#pragma once

#include <string>

#include "kernels/emulation/int8_kernel.hpp"

namespace offblas {

// The text of each OpenCL file, which the build embeds: lapack/copy.cl is opencl::lapack_copy.
namespace opencl {
#include "opencl_declarations.inc"
}  // namespace opencl

// The OpenCL source with which the multiply's program begins: the common macros, the number types,
// and the functions that read and write one real number of a packed operand (pack/cells.cl).
std::string cell_source();

// The OpenCL source of the program for the BLAS routines: packing, the triangle kernels, and the
// form of the multiply kernel that `kernel` selects.
std::string program_source(const KernelParameters& kernel);

// The OpenCL source of the program that emulates double-precision products on int8 units. It reads
// operands that were packed for the variant `kernel`, and needs no fp64 itself.
std::string emulation_program_source(const KernelParameters& kernel, const Int8Kernel& int8);

// The OpenCL source with which both LAPACK programs begin. Each command then adds the files that it
// lists in its KernelOrigin; see offload/protocol/kernel_command.hpp.
std::string lapack_prelude();

}  // namespace offblas
