#pragma once

#include "bench/measure.hpp"
#include "workload/case.hpp"

namespace offblas::bench {

// Whole calls on host memory, each contender in a fresh process. A result has "first_seconds" and
// "warm_seconds", or says why not as `isolated` does.

// Adds the calls that ran on the device and on the host, and the host memory that offblas added.
Json time_offblas(const Case& shape);

Json time_openblas(const Case& shape);

// With automatic pinning and the best of its tile sizes, which the result names.
Json time_nvblas(const Case& shape, const std::vector<Index>& tile_sizes);

}  // namespace offblas::bench
