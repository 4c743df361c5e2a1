#pragma once

#include <string>
#include <vector>

#include "kernels/emulation/int8_kernel.hpp"
#include "problem/work.hpp"

namespace offblas {

// The size limit of a ring, one of the two pinned ring buffers through which data is uploaded and
// downloaded. The limit bounds the host memory that the library adds to a program.
inline constexpr Index kLargestRingBytes = Index{64} << 20;

// The parameters of the pipeline that copies operands to the device, runs kernels on them and
// copies results back. They are the "pipeline" object of a profile.
struct PipelineParameters {
  // The size of each of the two pinned ring buffers, one for uploads and one for downloads.
  Index ring_bytes = 0;
  // How many bytes a copy thread moves at a time between the caller's matrix and a ring buffer.
  Index chunk_bytes = 0;
  // The size of the largest single transfer between host and device.
  Index transfer_bytes = 0;
  // The preferred length of each contiguous column or row of a block that is copied. The planner
  // shapes blocks so that the host's memory is accessed in runs of this many bytes.
  Index run_bytes = 0;
  // Direct mode, for a device that shares the host's memory: there are no ring buffers, and the
  // copy threads read and write the device's buffers themselves.
  bool is_direct = false;
  int max_copy_threads = 0;
  // The number of OpenCL command queues on which kernels may run side by side.
  int compute_queues = 0;
  // How long a waiting thread polls before it goes to sleep.
  int spin_microseconds = 0;
  // How long the device may make no progress during a call before that counts as a fault.
  int deadline_seconds = 0;
  // How long building a kernel may make no progress before that counts as a fault.
  int build_deadline_seconds = 0;
  // How long the worker process keeps the device after the last call before releasing it.
  int idle_seconds = 0;

  bool operator==(const PipelineParameters&) const = default;
};

// The speed and the kernels of a device's matrix multiply in one precision.
struct PrecisionProfile {
  double flops_per_compute_unit = 0;
  // The multiply kernels to try, best first. If one fails to build or gives wrong results, the next
  // is used.
  std::vector<KernelParameters> kernels;
  // Whether the multiply's rate was measured on this installation, not taken from a shipped
  // profile.
  bool is_measured = false;
};

// The speed and the kernels of double-precision products that are emulated on a GPU's int8 matrix
// units. Emulation takes one int8 product for each modulus, and the speed assumes as many moduli as
// ordinary data needs.
struct EmulationProfile {
  // The rate per compute unit, in flop/s, that emulated products approach as they grow large.
  double flops_per_compute_unit = 0;
  // Models the overhead of emulation: a product with one of m, n and k equal to this size, and the
  // other two huge, runs at half of the peak rate.
  double half_rate_size = 0;
  // The int8 multiply kernels to try, best first.
  std::vector<Int8Kernel> kernels;
};

// The speed of one host BLAS library at one thread count, from which the time of a call on the host
// is predicted.
struct HostSpeed {
  std::string library{};
  int threads = 1;
  // The rate of a large GEMM in each precision, in flop/s.
  PerPrecision<double> flops_rate{};
  // The memory bandwidth that gemv reaches, in bytes per second.
  double bytes_rate = 0;
  // The fixed cost of one call of the host BLAS.
  Seconds call_seconds = 0;
  // slowdown[family][aspect] is the factor by which a family of routines (such as trsm) with a
  // shape of problem (such as narrow) takes longer than the GEMM rate and the bandwidth predict.
  // Zero means that the factor is unknown.
  std::array<std::array<double, kAspectNames.size()>, kFamilyNames.size()> slowdown{};
  bool is_measured = false;
};

// All that the tuning database says about one device and its host: the rates from which call times
// are predicted, and the parameters of the kernels and of the copy pipeline. Rates are per second.
struct Profile {
  // The names of the database files that were merged into the profile. Each overrides those before
  // it.
  std::vector<std::string> layers;
  // The bandwidth of the link between host and device, such as PCIe.
  double link_bytes_rate = 0;
  // The rate at which one copy thread copies host memory.
  double thread_bytes_rate = 0;
  // The rate at which all copy threads together copy host memory.
  double memory_bytes_rate = 0;
  // The bandwidth of the device's own memory. It is zero unless a data sheet gives it, as for --as.
  double device_bytes_rate = 0;
  // The fixed cost of using the device: the time of the smallest offloaded call.
  Seconds call_seconds = 0;
  // The time that the device takes for one short column of a factorisation's panel.
  Seconds column_seconds = 0;
  // The time to start the worker process, initialise the driver and load a cached kernel.
  Seconds start_seconds = 0;
  // The time that compiling a kernel adds to a start if the kernel is not in the cache.
  Seconds build_seconds = 0;
  PipelineParameters pipeline;
  PerPrecision<PrecisionProfile> precisions;
  EmulationProfile emulation;
  std::vector<HostSpeed> hosts;

  // The profile is named after the database file that overrides all the others.
  const std::string& name() const { return layers.back(); }
};

}  // namespace offblas
