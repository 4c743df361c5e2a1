#pragma once

#include "offload/device_blas/routine.hpp"

namespace offblas {

// Any BLAS call. Its result is checked and written tile by tile, in the order of its schedule, so
// after a fault the number of elements written says which blocks the host must still compute.
class BlasRoutine : public StreamedTask<Routine> {
 public:
  using StreamedTask::StreamedTask;

  std::optional<Reason> run(DeviceJob& device, const DevicePlan& plan) const override;
  bool can_start_over() const override;
  Index finish(const Progress& progress, const DevicePlan* plan,
               const HostBlas& host) const noexcept override;
};

}  // namespace offblas
