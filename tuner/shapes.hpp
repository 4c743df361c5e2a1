#pragma once

#include <vector>

#include "heuristics/tile_plan.hpp"
#include "system/log.hpp"
#include "workload/case.hpp"

namespace offblas {

// The m, n and k of a matrix product to tune for, and its relative share of a program's work.
struct WeightedShape {
  std::array<Index, 3> sizes;
  double weight = 1;
};

using Shapes = std::vector<WeightedShape>;

// Reads a shape written as "MxNxK", or as "N" for a square product. Throws std::invalid_argument.
WeightedShape parse_shape(const std::string& text);

// Reads an offblas report file, and returns for each precision the few product shapes in which the
// reported programs did the most work. Throws if the file is unreadable or has no level 3 calls.
PerPrecision<Shapes> shapes_in_report(const std::string& path, const Log& log = {});

// A GEMM call to time, and its weight in the mean over all timed calls.
struct WeightedCase {
  Case product;
  double weight;
};

// The GEMM calls on which kernels are timed: one for each shape, or one large square if there are
// no shapes. Each is scaled down until it fits the device, and takes only milliseconds at
// `flops_rate`.
std::vector<WeightedCase> timing_cases(const Shapes& shapes, Precision precision, double flops_rate,
                                       const DeviceLimits& limits);

}  // namespace offblas
