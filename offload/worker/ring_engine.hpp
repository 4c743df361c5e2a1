#pragma once

#include "offload/worker/transfer_engine.hpp"

namespace offblas {

// The transfer engine for a device with its own memory. It copies data between device memory and a
// ring buffer in shared host memory, which the client's threads fill or empty at the same time.
// Each command goes in pieces, as fast as those threads supply data or make room.
class RingEngine final : public TransferEngine {
 public:
  using TransferEngine::TransferEngine;

  void accept(Index id, const Region& region) override { waiting_.push_back({id, region}); }
  bool collect() override;
  bool issue() override;
  bool is_busy() const override { return !in_flight_.empty(); }

 private:
  // A transfer command, by its number in the scoreboard, and the part of it that is not yet issued.
  struct Waiting {
    Index id;
    Region remaining;
  };

  // One piece of a transfer that the driver is copying.
  struct InFlight {
    Span span;
    Index end;  // The position in the byte stream just after this piece.
    cl::Event event{};
    std::optional<Index> finished_command{};  // The command's number, if this is its last piece.
  };

  // How many bytes of the next transfer to hand to the driver now. Zero means that it must wait.
  Index issuable_bytes(const Waiting& next) const;

  const PipelineParameters& pipeline_ = session_.pipeline();
  std::byte* ring_ = session_.shared_memory() + (is_upload_ ? 0 : pipeline_.ring_bytes);
  std::deque<Waiting> waiting_;
  std::deque<InFlight> in_flight_;
  Index issued_position_ = 0;  // The total bytes handed to the driver so far.
};

}  // namespace offblas
