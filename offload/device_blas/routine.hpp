#pragma once

#include "heuristics/placement.hpp"
#include "host/host_blas.hpp"
#include "offload/device_blas/commit.hpp"
#include "offload/device_blas/resident/resident_slots.hpp"

namespace offblas {

// The device's resources that one call uses. They outlive the call's transfers, even after a fault.
struct DeviceJob {
  Pipeline& pipeline;
  const DeviceLimits& limits;
  ResidentSlots& resident_slots;
  Commit commit{};
  // The floating-point exception flags that the call must raise in the caller's thread.
  int raised_flags = 0;
};

class Routine;

// Runs the smaller calls into which a LAPACK routine splits itself, or of which it is composed.
// Each is placed by itself, on the host or a device, and has written its whole result when it
// returns its `info`.
struct Parts {
  const HostBlas& host;
  std::function<Index(const Routine&)> run;
};

// The outcome of running a call as a composition of other calls.
struct Composition {
  Index info = 0;
  // Set if the data needs the host's own routine. Nothing has been written then.
  std::optional<Reason> declined{};
};

// One call, with its operands. A BLAS call is a BlasRoutine, and a LAPACK call a LapackRoutine or a
// ComposedRoutine.
class Routine : public Task {
 public:
  // Takes a quick look at the data before the device is used, and returns a reason if the host must
  // have the call anyway. `is_cut_up` says that the call would run in halves.
  virtual std::optional<Reason> screen(const HostBlas& /*host*/, bool /*is_cut_up*/) const {
    return std::nullopt;
  }

  // Computes on the device, checks the result and writes it. If the data needs the host for some or
  // all of the result, it returns the reason. Throws DeviceFault.
  virtual std::optional<Reason> run(DeviceJob& job, const DevicePlan& plan) const = 0;

  // Whether the host could redo the whole call after some of its result has been written, because
  // the call does not read its output.
  virtual bool can_start_over() const { return false; }

  // Runs a call that does not fit on the device as a sequence of smaller calls, and returns `info`.
  // Only a routine that `has_halves` is asked to.
  virtual Index run_by_halves(const Parts& /*parts*/) const noexcept { return 0; }

  // Whether `compose` beats the host's own routine even if all its parts run on the host. That is
  // so for a large call of a routine that is unblocked, and so runs at the speed of level 1 or 2.
  virtual bool has_blocked_form(const HostBlas& /*host*/) const { return false; }

  // Runs a routine that `is_composed`, or the blocked form of any routine. Throws std::bad_alloc,
  // but only while nothing has been written.
  virtual Composition compose(const Parts& parts) const {
    return {finish({}, /*plan=*/nullptr, parts.host)};
  }

  // Computes on the host whatever the device has not written, and returns LAPACK's `info`. A call
  // that is partly written could not be begun again, so this function must not fail.
  virtual Index finish(const Progress& progress, const DevicePlan* plan,
                       const HostBlas& host) const noexcept = 0;
};

}  // namespace offblas
