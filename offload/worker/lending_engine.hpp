#pragma once

#include "offload/worker/transfer_engine.hpp"

namespace offblas {

// For a device that shares the host's memory: moves nothing, but maps each region for the copy
// threads, and takes it back when they have copied it.
class LendingEngine final : public TransferEngine {
 public:
  LendingEngine(Direction direction, RingCounters& stream, Session& session,
                Scoreboard& scoreboard);

  void accept(Index id, const Region& region) override;
  bool collect() override;
  bool issue() override;
  bool is_busy() const override { return !mapping_.empty() || !returning_.empty(); }
  void renew_queue() override { queue_ = session_.make_queue(); }
  void drain() override;

 private:
  struct Loan {
    Index id;
    Region region;
    Index end;  // In the stream.
    cl::Event event{};
  };

  void take_back();

  cl_map_flags access_;
  Counter& lent_to_;
  const Counter& copied_to_;
  Session& session_;
  Scoreboard& scoreboard_;
  cl::CommandQueue queue_;
  std::deque<Loan> waiting_, mapping_, lent_, returning_;
  Index accepted_to_ = 0;
};

}  // namespace offblas
