#pragma once

#include <string>

#include "kernels/parameters.hpp"

namespace offblas {

// The OpenCL C program that holds every kernel, with the multiply in the given form.
std::string program_source(KernelForm form);

}  // namespace offblas
