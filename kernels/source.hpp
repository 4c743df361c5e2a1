#pragma once

#include <string>

#include "kernels/parameters.hpp"

namespace offblas {

// The OpenCL C program for the BLAS routines, with the multiply in the given form.
std::string program_source(KernelForm form);

// The kernels of the factorisations. They are a program of their own, which only those build.
std::string panel_program_source();

}  // namespace offblas
