#pragma once

#include "bench/measure.hpp"

namespace offblas::bench {

// What offblas adds to calls that it only forwards, and to starting a process. Each entry has the
// seconds "without" and "with" it.
Json time_overhead();

void print_overhead(const Json& overhead);

}  // namespace offblas::bench
