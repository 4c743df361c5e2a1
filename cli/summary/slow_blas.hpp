#pragma once

#include "cli/summary/summary.hpp"

namespace offblas::cli {

// Returns a notice if the program spent much of its time in a BLAS library that is far slower than
// the CPU allows, such as the reference BLAS or an old OpenBLAS that a package has bundled. To be
// sure of that, it may time the library's best call in the installed BLAS, for a fraction of a
// second.
std::optional<std::string> slow_blas_notice(const Summary& summary);

}  // namespace offblas::cli
