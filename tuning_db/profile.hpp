#pragma once

#include <string>
#include <vector>

#include "kernels/emulation/int8_kernel.hpp"
#include "problem/work.hpp"

namespace offblas {

// Rings are no larger than this, which bounds the host memory that the library adds.
inline constexpr Index kLargestRingBytes = Index{64} << 20;

struct PipelineParameters {
  Index ring_bytes = 0;      // Each of the two pinned rings.
  Index chunk_bytes = 0;     // What a copy thread copies at a time.
  Index transfer_bytes = 0;  // The largest single transfer over the link.
  Index run_bytes = 0;       // The contiguous length that a subblock's lines should have.
  bool is_direct =
      false;  // No rings: the copy threads reach the memory of a device that shares it.
  int max_copy_threads = 0;
  int compute_queues = 0;
  int spin_microseconds = 0;  // How long a waiting thread polls before it sleeps.
  int deadline_seconds = 0;   // How long the device may make no progress in a call.
  int build_deadline_seconds = 0;
  int idle_seconds = 0;  // After this without a call, the worker gives the device back.

  bool operator==(const PipelineParameters&) const = default;
};

struct PrecisionProfile {
  double flops_per_compute_unit = 0;
  std::vector<KernelParameters> kernels;  // Best first; later ones stand in for those that fail.
  bool is_measured = false;  // The rate is from this installation, not from a shipped file.
};

// Double precision on the int8 units, with as many moduli as ordinary data needs.
struct EmulationProfile {
  double flops_per_compute_unit = 0;  // That ever larger products approach.
  double half_rate_size =
      0;  // A product of which one size is this, and the others huge, has half of that.
  std::vector<Int8Kernel> kernels;  // Best first.
};

// One host BLAS at one thread count.
struct HostSpeed {
  std::string library{};
  int threads = 1;
  PerPrecision<double> flops_rate{};  // Of a large GEMM.
  double bytes_rate = 0;
  Seconds call_seconds = 0;
  // How much longer than those rates say each family takes, by aspect. Zero where unknown.
  std::array<std::array<double, kAspectNames.size()>, kFamilyNames.size()> slowdown{};
  bool is_measured = false;
};

// What is known of one device and its host. Rates are per second.
struct Profile {
  std::vector<std::string> layers;  // The files that it came from, the one with the last word last.
  double link_bytes_rate = 0;
  double thread_bytes_rate = 0;
  double memory_bytes_rate = 0;  // Of all copy threads together.
  Seconds call_seconds = 0;      // Of the smallest call.
  Seconds column_seconds = 0;    // Of one short column in a factorisation's panel.
  Seconds start_seconds = 0;     // Of the worker, the driver and a cached kernel.
  Seconds build_seconds = 0;     // What a kernel that is not cached adds.
  PipelineParameters pipeline;
  PerPrecision<PrecisionProfile> precisions;
  EmulationProfile emulation;
  std::vector<HostSpeed> hosts;

  const std::string& name() const { return layers.back(); }
};

}  // namespace offblas
