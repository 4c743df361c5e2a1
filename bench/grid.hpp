#pragma once

#include "bench/measure.hpp"

namespace offblas::bench {

// `offblas bench --grid`: judges where offblas places calls. It times a few hundred cases, or the
// `chosen` ones, in three ways: on OpenBLAS, forced onto the device, and as offblas places them.
// Cases above `max_flops` are left out. Returns the "cases" and the counts of those that were
// placed well. Run it through `isolated`.
Json measure_grid(const std::vector<std::string>& chosen, double max_flops);

void print_grid(const Json& grid);

}  // namespace offblas::bench
