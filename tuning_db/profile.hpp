#pragma once

#include <string>
#include <vector>

#include "kernels/parameters.hpp"

namespace offblas {

// Rings are no larger than this, which bounds the host memory that the library adds.
inline constexpr Index kLargestRingBytes = Index{64} << 20;

struct PipelineParameters {
  Index ring_bytes = 0;      // Each of the two pinned rings.
  Index piece_bytes = 0;     // What a lane copies at a time.
  Index transfer_bytes = 0;  // The largest single transfer over the link.
  Index run_bytes = 0;       // The contiguous length that a panel's lines should have.
  int compute_queues = 0;
  int spin_microseconds = 0;  // How long a waiting thread polls before it sleeps.
  int deadline_seconds = 0;   // How long the device may make no progress in a call.
  int build_deadline_seconds = 0;
  int idle_seconds = 0;  // After this without a call, the worker gives the device back.
};

struct PrecisionProfile {
  double flops_per_compute_unit = 0;
  std::vector<KernelParameters> kernels;  // Best first; later ones stand in for those that fail.
};

// What is known of one device. Rates are per second.
struct Profile {
  std::string name;
  double link_bytes_rate = 0;
  double lane_bytes_rate = 0;
  double call_seconds = 0;  // The time of the smallest call.
  PipelineParameters pipeline;
  PerPrecision<PrecisionProfile> precisions;
};

}  // namespace offblas
