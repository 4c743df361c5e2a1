#pragma once

#include <cmath>

#include "kernels/programs.hpp"
#include "problem/precision.hpp"

namespace offblas {

// The worker that other processes have started for a device, as one that is not its client sees it.
struct SharedWorker {
  bool exists = false;
  bool is_open = false;          // Its driver has made a context.
  bool has_spare_rings = false;  // An earlier client has left pinned memory behind.
  PerPrecision<ProgramSet> built_programs{};

  bool operator==(const SharedWorker&) const = default;
};

// What the calls of other processes still ask of a device.
struct DeviceLoad {
  int calls = 0;
  PerPrecision<double> flops{};
  double link_bytes = 0;
  double free_bytes = INFINITY;  // Of device memory. Clients between calls give theirs up.
};

}  // namespace offblas
