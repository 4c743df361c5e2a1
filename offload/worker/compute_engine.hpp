#pragma once

#include "offload/worker/scoreboard.hpp"
#include "offload/worker/session.hpp"

namespace offblas {

// Launches kernels, oldest first, over several in-order queues, so that one launch fills the
// compute units that the last wave of another leaves idle.
//
// OpenCL has no priorities. Kernels of high priority have a queue of their own, where each follows
// the last without a round trip through this thread, and never waits behind other work.
class ComputeEngine {
 public:
  ComputeEngine(int queue_count, Session& session, Scoreboard& scoreboard);

  void set_priority(bool is_high) { is_urgent_ = is_high && queues_.size() > common_queues_; }
  void accept(Index id) { (is_urgent_ ? urgent_ : waiting_).push_back(id); }

  // Each returns whether it did anything.
  bool collect();
  bool issue();

  bool is_busy() const;

  // As for a TransferEngine.
  void renew_queues();
  void drain();

 private:
  // NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
  struct Launch {
    Index id;
    Span span{};
    Enqueued enqueued{};
  };
  struct Queue {
    cl::CommandQueue handle;
    std::deque<Launch> in_flight{};

    bool holds(const std::vector<Index>& blockers) const;
    bool can_take(const std::vector<Index>& blockers) const;
  };

  bool issue_urgent();
  bool try_launch(Index id, Queue& queue);
  bool is_running_elsewhere(Index id, const Queue& queue) const;
  Launch launch(Index id, const Queue& queue);
  Launch launch_in_turn(Index id, const Queue& queue);

  Session& session_;
  Scoreboard& scoreboard_;
  bool mistakes_launches_;
  std::size_t common_queues_;
  std::vector<Queue> queues_;  // If there are several, one more for high priority.
  std::vector<Index> waiting_, urgent_;
  bool is_urgent_ = false;
};

}  // namespace offblas
