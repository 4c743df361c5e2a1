#pragma once

#include "tuner/context.hpp"

namespace offblas {

// What `offblas tune` has been asked to do.
struct TuningRequest {
  Settings settings;
  std::vector<Precision> precisions;  // The most important first.
  PerPrecision<Shapes> shapes{};      // The products to tune for. Empty means large squares.
  bool resumes = true;                // Skip the candidates that earlier runs have tried.
  // A limit on the number of candidate kernels to try. If it is set, the transfer pipeline is not
  // tuned.
  std::optional<int> most_kernels{};
};

// The performance of one precision, before or after tuning. A figure is zero if there was no time
// to measure it.
struct TuningFigures {
  std::optional<KernelParameters> kernel{};
  double flops_rate = 0;             // The multiply kernel's flops per second, without transfers.
  Seconds whole_call = 0;            // The time of one GEMM call, transfers included.
  std::optional<Index> crossover{};  // The smallest square GEMM that goes to the device.
};

// The outcome of a tuning run, for the table or the JSON that `offblas tune` prints.
struct TuningResult {
  // The figures of one precision.
  struct Row {
    Precision precision;
    std::string timed_case{};  // The GEMM that was timed, in the notation of parse_case.
    TuningFigures before{}, after{};
  };

  DeviceInfo device;
  std::vector<Row> rows{};
  std::vector<Failure> failures{};
  int candidates_tried = 0;
  std::vector<std::string> files{};  // The paths of the profiles that were written.
};

// Measures the device and the host, and searches for faster kernels and pipeline parameters. Each
// finding is stored at once, so the run can be interrupted. Throws if there is no device, or if the
// tuning database cannot be written.
TuningResult tune(const TuningRequest& request, Budget& budget, TuningListener& listener);

}  // namespace offblas
