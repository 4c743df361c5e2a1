#pragma once

#include "bench/measure.hpp"
#include "system/settings.hpp"

namespace offblas::bench {

// The rounding errors of our best kernel, the portable one and OpenBLAS, on the same inputs.
Json measure_accuracy(const Settings& settings);
void print_accuracy(const Json& accuracy);

}  // namespace offblas::bench
