#pragma once

#include <string>

#include "kernels/emulation/int8_kernel.hpp"

namespace offblas {

// The text of each OpenCL file, which the build embeds: lapack/copy.cl is opencl::lapack_copy.
namespace opencl {
#include "opencl_declarations.inc"
}  // namespace opencl

// The code that packs real numbers into the cells of a micro-panel. Every BLAS program begins with
// it.
std::string cell_source();

// The program for the BLAS routines, with the multiply kernel of this variant.
std::string program_source(const KernelParameters& kernel);

// The program that emulates double precision on int8 units, for operands that are packed for
// `kernel`. The program itself needs no fp64.
std::string emulation_program_source(const KernelParameters& kernel, const Int8Kernel& int8);

// The definitions with which every program of LAPACK's kernels begins. The files of the program's
// commands follow; see offload/protocol/kernel_command.hpp.
std::string lapack_prelude();

}  // namespace offblas
