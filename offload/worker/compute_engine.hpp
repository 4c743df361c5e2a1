#pragma once

#include "offload/worker/scoreboard.hpp"
#include "offload/worker/session.hpp"

namespace offblas {

// Launches one client's kernel commands, oldest first, as soon as their dependencies allow. The
// commands are spread over several in-order OpenCL queues, so that one launch can fill the compute
// units that the last work-groups of another leave idle.
//
// OpenCL has no priorities. High-priority commands instead get a queue of their own, where each
// follows the previous one without a round trip through the polling thread, and never waits behind
// ordinary work.
class ComputeEngine {
 public:
  ComputeEngine(int queue_count, Session& session, Scoreboard& scoreboard);

  // Sets the priority of the commands that are accepted from now on. With a single compute queue
  // there is no high-priority queue, and the setting has no effect.
  void set_priority(bool is_high) { is_urgent_ = is_high && queues_.size() > normal_queue_count_; }

  // Takes on the kernel command that has this number in the scoreboard, to be launched later.
  void accept(Index id) { (is_urgent_ ? urgent_ : waiting_).push_back(id); }

  // `collect` reports the commands that have finished on the device to the scoreboard, and `issue`
  // launches one waiting command if any can start. Each returns whether it did anything.
  bool collect();
  bool issue();

  // Whether any launched command has yet to be collected.
  bool is_busy() const;

  // Replaces the OpenCL queues, so that a change in tracing takes effect. No command may be
  // pending.
  void renew_queues();

  // Blocks until the device has finished every launched command.
  void drain();

 private:
  // A command that has been enqueued: its number in the scoreboard, its trace entry and its events.
  // NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
  struct Launch {
    Index id;
    Span span{};
    Enqueued enqueued{};
  };

  // An in-order OpenCL queue, and its commands that have not been collected yet, oldest first.
  struct Queue {
    cl::CommandQueue handle;
    std::deque<Launch> in_flight{};

    // Whether all the given commands are in flight on this queue, so that a command enqueued now
    // would run after them.
    bool is_running_all(const std::vector<Index>& blockers) const;
    bool can_take(const std::vector<Index>& blockers) const;
  };

  // Launches the oldest high-priority command if it can start, and returns whether it did.
  bool issue_urgent();

  // Launches a command unless one of its buffers is mapped, or the PoCL workaround forbids it for
  // now.
  bool try_launch(Index id, Queue& queue);

  // Whether another of this client's queues holds a command that may use the same kernel as `id`.
  bool is_running_elsewhere(Index id, const Queue& queue) const;
  Launch launch(Index id, const Queue& queue);

  Session& session_;
  Scoreboard& scoreboard_;

  // Whether launches of the same kernel must not overlap. PoCL 3.1 loads a kernel anew for a wider
  // grid. If another launch of that kernel is under way, it releases the wrong copy, and the driver
  // aborts.
  bool has_pocl_launch_bug_;
  std::size_t normal_queue_count_;

  // The normal queues, followed by the high-priority queue if there is more than one normal queue.
  std::vector<Queue> queues_;

  // The numbers of the commands that have not been launched yet, of normal and of high priority.
  std::vector<Index> waiting_, urgent_;
  bool is_urgent_ = false;  // Whether newly accepted commands have high priority.
};

}  // namespace offblas
