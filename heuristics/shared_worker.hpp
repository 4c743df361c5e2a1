#pragma once

#include <cmath>

#include "kernels/programs.hpp"
#include "problem/precision.hpp"

namespace offblas {

// What a process can see, before it connects, of a worker (the helper process that drives a device)
// that other processes have started. The further that worker has got, the cheaper it is to join.
struct SharedWorker {
  bool exists = false;
  bool is_open = false;          // The worker has created its OpenCL context.
  bool has_spare_rings = false;  // An earlier client left pinned transfer buffers for reuse.
  PerPrecision<ProgramSet> built_programs{};  // The OpenCL programs that it has loaded.

  bool operator==(const SharedWorker&) const = default;
};

// The work that the unfinished calls of other processes still have to do on a device.
struct DeviceLoad {
  int calls = 0;
  PerPrecision<double> flops{};
  double link_bytes = 0;  // Still to be uploaded or downloaded.
  // The device memory that a new call could get. Memory of processes that are between calls counts
  // as free, since they give it up.
  double free_bytes = INFINITY;
};

}  // namespace offblas
