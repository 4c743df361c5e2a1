#pragma once

#include <string>

#include "kernels/programs.hpp"
#include "problem/precision.hpp"

namespace offblas {

// Returns the folder in which the worker process caches the compiled binaries of one OpenCL program
// in one precision. Returns an empty string if `cache_folder` is empty, which means no cache.
std::string binaries_folder(const std::string& cache_folder, Precision precision,
                            ProgramId program);

// Returns, for each precision, the OpenCL programs that have a compiled binary in the cache and so
// should start without a build. Any binary is assumed to be the right one, so the first start after
// a change of driver is slower than predicted.
PerPrecision<ProgramSet> cached_programs(const std::string& cache_folder);

}  // namespace offblas
