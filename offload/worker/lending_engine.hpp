#pragma once

#include "offload/worker/transfer_engine.hpp"

namespace offblas {

// The transfer engine for direct mode, in which the device shares the host's memory. The engine
// copies nothing. It lends each region of a device buffer to the client by mapping it, and unmaps
// the region once the client's threads have copied their data in or out.
class LendingEngine final : public TransferEngine {
 public:
  using TransferEngine::TransferEngine;

  void accept(Index id, const Region& region) override;
  bool collect() override;
  bool issue() override;
  bool is_busy() const override { return !mapping_.empty() || !unmapping_.empty(); }
  void drain() override;

 private:
  struct MappedTransfer {
    Index id;  // The command's number in the scoreboard.
    Region region;
    Index end;          // The position in the byte stream just after this transfer.
    cl::Event event{};  // The event of the pending map or unmap operation.
  };

  void unmap_oldest();

  // Each transfer passes through these four stages in order: not started, being mapped by the
  // driver, available to the client, and being unmapped by the driver.
  std::deque<MappedTransfer> waiting_, mapping_, mapped_, unmapping_;
  Index accepted_bytes_ = 0;  // The total size of all the transfers accepted so far.
};

}  // namespace offblas
