#pragma once

#include "offload/device_blas/routine.hpp"
#include "offload/device_blas/tile_emitter.hpp"

namespace offblas {

// Any BLAS call. Its result is checked and written tile by tile, in the order of its schedule, so
// after a fault the number of elements written says which blocks the host must still compute.
class BlasRoutine : public StreamedTask<Routine> {
 public:
  using StreamedTask::StreamedTask;

  std::optional<Reason> run(DeviceJob& device, const DevicePlan& plan) const override;
  // Runs the call as `run` does, but reads the `resident` operands from their copies on the device.
  std::optional<Reason> run_with(const ResidentInputs& resident, DeviceJob& device,
                                 const DevicePlan& plan) const;
  bool can_start_over() const override;
  Index finish(const Progress& progress, const DevicePlan* plan,
               const HostBlas& host) const noexcept override;
};

}  // namespace offblas
