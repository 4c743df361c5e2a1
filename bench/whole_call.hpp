#pragma once

#include "bench/measure.hpp"
#include "workload/case.hpp"

namespace offblas::bench {

// These functions time a whole call on host memory, copies included, each in a fresh process. A
// result has "first_seconds" and "warm_seconds", or else a failure as `isolated` gives it.

// The result also counts the calls that ran on the device and on the host, the device's faults, and
// the host memory that offblas and its worker took.
Json time_offblas(const Case& shape);

Json time_openblas(const Case& shape);

// Tries each tile size, with automatic pinning on, and returns the fastest with its "tile".
Json time_nvblas(const Case& shape, const std::vector<Index>& tile_sizes);

}  // namespace offblas::bench
