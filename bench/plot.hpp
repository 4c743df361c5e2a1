#pragma once

#include "bench/measure.hpp"

namespace offblas::bench {

// An SVG picture of each contender's warm speed against the size of the whole calls.
std::string speed_plot(const Json& results);

}  // namespace offblas::bench
