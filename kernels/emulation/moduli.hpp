#pragma once

#include <string>

namespace offblas {

// The constants of the Chinese remainder theorem for each number of moduli, as OpenCL C.
std::string moduli_source();

}  // namespace offblas
