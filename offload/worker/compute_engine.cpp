#include "offload/worker/compute_engine.hpp"

namespace offblas {
namespace {

// Whether two commands may launch the same OpenCL kernel. Commands of the same type do, and so may
// a Panel and a Laswp, because an LU panel launches the row-swapping kernel too.
bool may_share_a_kernel(const Command& one, const Command& other) {
  const auto may_swap_rows = [](const Command& command) {
    return std::holds_alternative<command::Panel>(command) ||
           std::holds_alternative<command::Laswp>(command);
  };
  return one.index() == other.index() || (may_swap_rows(one) && may_swap_rows(other));
}

}  // namespace

ComputeEngine::ComputeEngine(int queue_count, Session& session, Scoreboard& scoreboard)
    : session_(session),
      scoreboard_(scoreboard),
      has_pocl_launch_bug_(session.device().info().platform.view() ==
                           "Portable Computing Language"),
      normal_queue_count_(queue_count) {
  for (int i = 0; i < queue_count + (queue_count > 1 ? 1 : 0); ++i)
    queues_.push_back({session.make_queue()});
}

bool ComputeEngine::Queue::is_running_all(const std::vector<Index>& blockers) const {
  return std::ranges::all_of(blockers, [&](Index id) {
    return std::ranges::find(in_flight, id, &Launch::id) != in_flight.end();
  });
}

// A command may go on an empty queue if it waits for nothing, or directly behind the commands that
// it waits for. The second case saves a round trip through the polling thread, and neither case
// makes the command wait behind unrelated work.
bool ComputeEngine::Queue::can_take(const std::vector<Index>& blockers) const {
  if (in_flight.empty() || blockers.empty()) return in_flight.empty() && blockers.empty();
  return blockers.back() == in_flight.back().id && is_running_all(blockers);
}

bool ComputeEngine::collect() {
  bool collected = false;
  for (Queue& queue : queues_) {
    while (!queue.in_flight.empty() && has_finished(queue.in_flight.front().enqueued.last)) {
      const auto& [id, span, enqueued] = queue.in_flight.front();
      session_.trace(span, enqueued);
      session_.count_launch(scoreboard_.footprint(id), -1);
      if (enqueued.moduli_count && *enqueued.moduli_count > 0)
        ++session_.channel().emulated_products;
      scoreboard_.finish(id);
      queue.in_flight.pop_front();
      collected = true;
    }
  }
  return collected;
}

bool ComputeEngine::try_launch(Index id, Queue& queue) {
  if (!session_.may_launch(scoreboard_.footprint(id))) return false;
  if (has_pocl_launch_bug_ && is_running_elsewhere(id, queue)) return false;
  queue.in_flight.push_back(launch(id, queue));
  session_.count_launch(scoreboard_.footprint(id), 1);
  return true;
}

bool ComputeEngine::issue_urgent() {
  Queue& queue = queues_.back();
  if (urgent_.empty() || !queue.is_running_all(scoreboard_.blockers(urgent_.front())) ||
      !try_launch(urgent_.front(), queue))
    return false;
  urgent_.erase(urgent_.begin());
  return true;
}

bool ComputeEngine::issue() {
  // High-priority commands go first only while their queue holds fewer than this many. Otherwise a
  // long chain of them would keep the other queues empty.
  constexpr std::size_t kEnoughAhead = 4;
  if (queues_.back().in_flight.size() < kEnoughAhead && issue_urgent()) return true;
  for (auto id = waiting_.begin(); id != waiting_.end(); ++id) {
    const std::vector<Index>& blockers = scoreboard_.blockers(*id);
    for (Queue& queue : std::span(queues_).first(normal_queue_count_)) {
      if (!queue.can_take(blockers) || !try_launch(*id, queue)) continue;
      waiting_.erase(id);
      return true;
    }
  }
  return issue_urgent();
}

bool ComputeEngine::is_busy() const {
  return std::ranges::any_of(queues_, [](const Queue& queue) { return !queue.in_flight.empty(); });
}

void ComputeEngine::renew_queues() {
  for (Queue& queue : queues_) queue.handle = session_.make_queue();
}

void ComputeEngine::drain() {
  for (Queue& queue : queues_) queue.handle.finish();
}

bool ComputeEngine::is_running_elsewhere(Index id, const Queue& queue) const {
  const auto shares_kernel = [&](const Launch& launch) {
    return may_share_a_kernel(scoreboard_.command(id), scoreboard_.command(launch.id));
  };
  return std::ranges::any_of(queues_, [&](const Queue& other) {
    return &other != &queue && std::ranges::any_of(other.in_flight, shares_kernel);
  });
}

ComputeEngine::Launch ComputeEngine::launch(Index id, const Queue& queue) {
  Launch made{id};
  const auto enqueue = [&]<class Kind>(const Kind& command) {
    // The server passes only kernel commands to this engine, but std::visit needs every case.
    if constexpr (KernelCommand<Kind>) {
      const DeviceMatrix& subject = command.subject();
      made.span =
          session_.begin_span(Kind::kOrigin.activity, static_cast<int>(&queue - queues_.data()),
                              subject.rows * subject.cols * element_bytes(subject.precision));
      KernelSet& kernels = session_.kernels(subject.precision, Kind::kOrigin.program);
      const auto launch_kernels = [&] {
        return kernels.launch(command, session_.pools(), queue.handle);
      };
      // Under PoCL the command must also wait for the running launches of other clients, which may
      // be using the same kernel.
      made.enqueued = has_pocl_launch_bug_ ? session_.device().launch_order().after_others(
                                                 this, queue.handle, launch_kernels)
                                           : launch_kernels();
    }
  };
  std::visit(enqueue, scoreboard_.command(id));
  return made;
}

}  // namespace offblas
