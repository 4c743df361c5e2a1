#pragma once

#include <string>

namespace offblas {

// Whether `routine`, which a program calls by the name of one of R's LINPACK routines such as
// "dqrls", behaves as R's does, with 32-bit integers. Other libraries use the same names for
// routines with other parameters. The test is a tiny call with a known answer.
bool behaves_like_linpack_of_r(void* routine, const std::string& name);

}  // namespace offblas
