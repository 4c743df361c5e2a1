#pragma once

#include "offload/device_blas/device_session.hpp"

namespace offblas {

// Times the kernels of a product without its transfers. It runs the ordinary schedule with the
// whole product as one tile, lets the uploads through, and keeps the other steps so that they can
// be repeated.
class RepeatableProduct final : Steps {
 public:
  static PoolBytes pool_bytes(const Problem& problem, const DeviceState& device,
                              const std::optional<Emulation>& emulation = std::nullopt);

  // The emulation that the device's settings would choose for this product, if any, with all the
  // memory that the operands leave as its workspace.
  static std::optional<Emulation> emulation_of(const Problem& problem, const DeviceState& device);

  // Uploads the operands.
  RepeatableProduct(DeviceSession& session, const Problem& problem,
                    const std::optional<Emulation>& emulation = std::nullopt);

  // Runs the product's pack and multiply kernels once more, and waits for them.
  void compute();

  // Checks the result, and writes it to the problem's `c`.
  void deliver();

 private:
  void upload(const Transfer& from, const Region& to) override { pipeline_.upload(from, to); }
  void run(const Command& command) override;
  void download(const Region& from, const Transfer& to) override { download_ = {from, to}; }
  Index window_bytes() const override { return pipeline_.window_bytes(); }

  Pipeline& pipeline_;
  std::vector<Command> kernels_;
  std::pair<Region, Transfer> download_;
};

}  // namespace offblas
