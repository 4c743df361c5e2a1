#pragma once

#include <string>

#include "kernels/emulation/int8_kernel.hpp"

namespace offblas {

// How reals are packed. Every BLAS program begins with it.
std::string cell_source();

// The OpenCL C program for the BLAS routines, with that variant's multiply.
std::string program_source(const KernelParameters& kernel);

// The kernels of the factorisations. They are a program of their own, which only those build.
std::string lapack_program_source();

// Double precision on int8 units, for operands that are packed for `kernel`. It has no fp64 itself.
std::string emulation_program_source(const KernelParameters& kernel, const Int8Kernel& int8);

}  // namespace offblas
