#pragma once

#include "heuristics/resident_task.hpp"
#include "offload/device_blas/blas_routine.hpp"

namespace offblas {

using ResidentOperands = std::array<ResidentOperand, kMostResidentOperands>;

// A BLAS call, a getrs or a potrs that reads some operands from their copies on the device. It
// first uploads any copy that is not there yet. If a copy cannot be proved current, the call writes
// nothing and returns Reason::copy_lost.
class ResidentCall final : public ResidentTask<Routine> {
 public:
  // `call` must outlive this object.
  ResidentCall(const Routine& call, const HostBlas& host, const ResidentOperands& operands);

  std::optional<Reason> run(DeviceJob& job, const DevicePlan& plan) const override;
  bool can_start_over() const override { return call_.can_start_over(); }
  Index finish(const Progress& progress, const DevicePlan* plan,
               const HostBlas& host) const noexcept override;

 private:
  bool bring_to_device(DeviceJob& job, const DevicePlan& plan) const;
  ResidentCopy* copy_of(const MatrixView& operand) const;
  std::optional<Reason> run_problem(const Problem& problem, DeviceJob& job, const DevicePlan& plan,
                                    bool needs_proof) const;
  std::optional<Reason> run_substitutions(const Substitutions& steps, DeviceJob& job,
                                          const DevicePlan& plan) const;

  const Routine& call_;
  const HostBlas& host_;
  ResidentOperands operands_;
};

}  // namespace offblas
