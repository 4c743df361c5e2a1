#pragma once

#include "offload/worker/transfer_engine.hpp"

namespace offblas {

// Moves one stream between its ring and device memory, in order, as fast as the copy threads allow.
class RingEngine final : public TransferEngine {
 public:
  RingEngine(Direction direction, RingCounters& stream, std::byte* ring,
             const PipelineParameters& pipeline, Session& session, Scoreboard& scoreboard);

  void accept(Index id, const Region& region) override { waiting_.push_back({id, region}); }
  bool collect() override;
  bool issue() override;
  bool is_busy() const override { return !in_flight_.empty(); }
  void renew_queue() override { queue_ = session_.make_queue(); }
  void drain() override { queue_.finish(); }

 private:
  struct Waiting {
    Index id;
    Region rest;
  };
  struct InFlight {
    cl::Event event;
    Span span;
    Index end;                      // In the stream.
    std::optional<Index> finishes;  // The command whose last bytes these are.
  };

  Index issuable_bytes(const Waiting& next) const;

  Direction direction_;
  RingCounters& stream_;
  std::byte* ring_;
  PipelineParameters pipeline_;
  Session& session_;
  Scoreboard& scoreboard_;
  cl::CommandQueue queue_;
  std::deque<Waiting> waiting_;
  std::deque<InFlight> in_flight_;
  Index position_ = 0;
};

}  // namespace offblas
