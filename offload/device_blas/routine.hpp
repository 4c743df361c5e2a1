#pragma once

#include "heuristics/placement.hpp"
#include "host/host_blas.hpp"
#include "offload/device_blas/commit.hpp"
#include "offload/transport/pipeline.hpp"

namespace offblas {

// What one call has of a device. It outlives the call's transfers, even after a fault.
struct DeviceJob {
  Pipeline& pipeline;
  const DeviceLimits& limits;
  Commit commit{};
  int raised_flags = 0;  // Floating-point flags that the caller is to see.
};

class Routine;

// Runs the steps of a call that has been cut up. Each is placed by itself, and has written its
// whole result when it returns its `info`.
struct Parts {
  const HostBlas& host;
  std::function<Index(const Routine&)> run;
};

// One call, with its operands. A BLAS call is a BlasRoutine, and a LAPACK call a LapackRoutine.
class Routine : public Task {
 public:
  // A quick look at the data, before any `run`: why the host must have the call anyway.
  virtual std::optional<Reason> screen(const HostBlas& /*host*/, bool /*is_cut_up*/) const {
    return std::nullopt;
  }

  // Computes, checks and writes. Returns why it has left some to the host, if it has. Throws
  // DeviceFault.
  virtual std::optional<Reason> run(DeviceJob& job, const DevicePlan& plan) const = 0;

  // Whether the host could do the whole call after some of its result has been written.
  virtual bool can_start_over() const { return false; }

  // Only if it `has_halves`. Returns `info`.
  virtual Index run_by_halves(const Parts& /*parts*/) const noexcept { return 0; }

  // Does on the host whatever the device has not, and returns LAPACK's `info`. A call that is
  // partly written could not be begun again, so this cannot fail.
  virtual Index finish(const Progress& progress, const DevicePlan* plan,
                       const HostBlas& host) const noexcept = 0;
};

}  // namespace offblas
