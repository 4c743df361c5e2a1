#pragma once

#include "offload/worker/scoreboard.hpp"
#include "offload/worker/session.hpp"

namespace offblas {

// Launches kernels, oldest first, over several in-order queues, so that one launch fills the
// compute units that the last wave of another leaves idle.
class ComputeEngine {
 public:
  ComputeEngine(int queue_count, Session& session, Scoreboard& scoreboard);

  void accept(Index id) { waiting_.push_back(id); }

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
    Span span;
    Events events;
  };
  struct Queue {
    cl::CommandQueue handle;
    std::deque<Launch> in_flight{};

    bool can_take(const std::vector<Index>& blockers) const;
  };

  bool is_running_elsewhere(Index id, const Queue& queue) const;
  Launch launch(Index id, const Queue& queue);
  Launch launch_in_turn(Index id, const Queue& queue);

  Session& session_;
  Scoreboard& scoreboard_;
  bool mistakes_launches_;
  std::vector<Queue> queues_;
  std::vector<Index> waiting_;
};

}  // namespace offblas
