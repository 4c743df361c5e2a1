#pragma once

#include <string>

#include "kernels/programs.hpp"
#include "problem/precision.hpp"

namespace offblas {

// Where the worker keeps the binaries of a program; empty if there is no cache.
std::string binaries_folder(const std::string& cache_folder, Precision precision,
                            ProgramId program);

// The programs that have any binary in the cache, which is taken for the right one. After a change
// of driver, one start is therefore slower than predicted.
PerPrecision<ProgramSet> cached_programs(const std::string& cache_folder);

}  // namespace offblas
