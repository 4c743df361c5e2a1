#pragma once

#include "bench/measure.hpp"

namespace offblas::bench {

// `offblas bench --overhead`: what offblas adds to tiny calls, which it only forwards to the host
// BLAS, and to the start of a process. Each entry has the seconds "without" and "with" offblas. Run
// it through `isolated`.
Json measure_overhead();

void print_overhead(const Json& overhead);

}  // namespace offblas::bench
