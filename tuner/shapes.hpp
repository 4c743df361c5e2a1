#pragma once

#include <vector>

#include "heuristics/tile_plan.hpp"
#include "system/log.hpp"
#include "workload/case.hpp"

namespace offblas {

// A product to tune for. Weights are shares of the work.
struct WeightedShape {
  std::array<Index, 3> sizes;
  double weight = 1;
};

using Shapes = std::vector<WeightedShape>;

// "MxNxK" or "N". Throws std::invalid_argument.
WeightedShape parse_shape(const std::string& text);

// The few shapes in which the programs of a report did most of their work. Throws with the cause.
PerPrecision<Shapes> shapes_in_report(const std::string& path, const Log& log = {});

struct WeightedCase {
  Case product;
  double weight;
};

// The shapes, or else a square, at sizes that fit the device and take it some milliseconds.
std::vector<WeightedCase> timing_cases(const Shapes& shapes, Precision precision, double flops_rate,
                                       const DeviceLimits& limits);

}  // namespace offblas
