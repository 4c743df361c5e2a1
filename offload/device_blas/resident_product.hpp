#pragma once

#include "offload/device_blas/device_session.hpp"
#include "offload/device_blas/workspace.hpp"

namespace offblas {

// A plain product whose operands stay on the device, for timing a kernel that has been prepared.
class ResidentProduct {
 public:
  static PoolBytes pool_bytes(const Problem& problem, const DeviceState& device,
                              const std::optional<Emulation>& emulation = std::nullopt);

  // As the device's settings have it, with all the room that the operands leave.
  static std::optional<Emulation> emulation_of(const Problem& problem, const DeviceState& device);

  // Uploads the operands.
  ResidentProduct(DeviceSession& session, const Problem& problem,
                  const std::optional<Emulation>& emulation = std::nullopt);

  // Packs and multiplies, and waits for that.
  void run();

  // Checks the result, and writes it to the problem's `c`.
  void deliver();

 private:
  Pipeline& pipeline_;
  Problem problem_;
  ComputeUnits units_;
  Workspace workspace_;
  command::Pack left_, right_;
  Region result_;
  DeviceMatrix values_;
};

}  // namespace offblas
