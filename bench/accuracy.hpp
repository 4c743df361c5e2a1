#pragma once

#include "bench/measure.hpp"
#include "system/settings.hpp"

namespace offblas::bench {

// `offblas bench --accuracy`: the rounding errors in GEMM of offblas's best kernel, its portable
// kernel and OpenBLAS, on the same inputs. Run it through `isolated`.
Json measure_accuracy(const Settings& settings);
void print_accuracy(const Json& accuracy);

}  // namespace offblas::bench
