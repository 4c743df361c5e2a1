#pragma once

#include "tuner/context.hpp"

namespace offblas {

struct TuningRequest {
  Settings settings;
  std::vector<Precision> precisions;  // The most important first.
  PerPrecision<Shapes> shapes{};      // Empty for large squares.
  bool resumes = true;
  std::optional<int> most_kernels{};  // Candidates; with a limit, the pipeline is not searched.
};

// Zero stands for what there was no time to measure.
struct TuningFigures {
  std::optional<KernelParameters> kernel{};
  double flops_rate = 0;  // On the device.
  Seconds whole_call = 0;
  std::optional<Index> crossover{};  // The smallest square GEMM that goes to the device.
};

struct TuningResult {
  struct Row {
    Precision precision;
    std::string timed_case{};
    TuningFigures before{}, after{};
  };

  DeviceInfo device;
  std::vector<Row> rows{};
  std::vector<Failure> failures{};
  int candidates_tried = 0;
  std::vector<std::string> files{};
};

// Whatever it finds is stored at once, so it can be interrupted. Throws if there is no device, or
// the database cannot be written.
TuningResult tune(const TuningRequest& request, Budget& budget, TuningListener& listener);

}  // namespace offblas
