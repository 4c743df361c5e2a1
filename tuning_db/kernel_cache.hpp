#pragma once

#include <string>

#include "problem/precision.hpp"

namespace offblas {

// Where the worker keeps a precision's binaries; empty if there is no cache.
std::string binaries_folder(const std::string& cache_folder, Precision precision,
                            bool is_lapack = false);

// Any binary is taken for the right one. After a change of driver, one start is then slower than
// predicted.
PerPrecision<bool> cached_precisions(const std::string& cache_folder, bool is_lapack = false);

}  // namespace offblas
