#pragma once

#include "bench/measure.hpp"

namespace offblas::bench {

// Times some hundred cases three ways in one process: on OpenBLAS, forced onto the device, and as
// offblas places them. Cases above `most_flops` are left out. Returns "cases" and their summary.
Json time_grid(const std::vector<std::string>& chosen, double most_flops);

void print_grid(const Json& grid);

}  // namespace offblas::bench
