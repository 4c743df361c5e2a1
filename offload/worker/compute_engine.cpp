#include "offload/worker/compute_engine.hpp"

namespace offblas {
namespace {

// PoCL 3.1 loads a kernel anew for a wider grid. If another launch of it is under way, that one
// releases the wrong copy, and the driver aborts.
bool mistakes_launches(const DeviceInfo& device) {
  return device.platform.str() == "Portable Computing Language";
}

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
      mistakes_launches_(mistakes_launches(session.device().info())),
      common_queues_(queue_count) {
  for (int i = 0; i < queue_count + (queue_count > 1 ? 1 : 0); ++i)
    queues_.push_back({session.make_queue()});
}

bool ComputeEngine::Queue::holds(const std::vector<Index>& blockers) const {
  return std::ranges::all_of(blockers, [&](Index id) {
    return std::ranges::find(in_flight, id, &Launch::id) != in_flight.end();
  });
}

// A kernel starts an empty queue, or goes straight behind the kernels that it waits for: that saves
// a round trip through this thread and never holds it up behind unrelated work.
bool ComputeEngine::Queue::can_take(const std::vector<Index>& blockers) const {
  if (in_flight.empty() || blockers.empty()) return in_flight.empty() && blockers.empty();
  return blockers.back() == in_flight.back().id && holds(blockers);
}

bool ComputeEngine::collect() {
  bool collected = false;
  for (Queue& queue : queues_) {
    while (!queue.in_flight.empty() && has_finished(queue.in_flight.front().enqueued.events.last)) {
      const auto& [id, span, enqueued] = queue.in_flight.front();
      session_.trace(span, enqueued.events);
      session_.count_launch(scoreboard_.footprint(id), -1);
      if (enqueued.moduli_count && *enqueued.moduli_count > 0) session_.count_emulated_product();
      scoreboard_.finish(id);
      queue.in_flight.pop_front();
      collected = true;
    }
  }
  return collected;
}

bool ComputeEngine::try_launch(Index id, Queue& queue) {
  if (!session_.may_launch(scoreboard_.footprint(id))) return false;
  if (mistakes_launches_ && is_running_elsewhere(id, queue)) return false;
  queue.in_flight.push_back(mistakes_launches_ ? launch_in_turn(id, queue) : launch(id, queue));
  session_.count_launch(scoreboard_.footprint(id), 1);
  return true;
}

bool ComputeEngine::issue_urgent() {
  Queue& queue = queues_.back();
  if (urgent_.empty() || !queue.holds(scoreboard_.blockers(urgent_.front())) ||
      !try_launch(urgent_.front(), queue))
    return false;
  urgent_.erase(urgent_.begin());
  return true;
}

bool ComputeEngine::issue() {
  // A long chain must not keep the other queues empty.
  constexpr std::size_t kEnoughAhead = 4;
  if (queues_.back().in_flight.size() < kEnoughAhead && issue_urgent()) return true;
  for (auto id = waiting_.begin(); id != waiting_.end(); ++id) {
    const std::vector<Index>& blockers = scoreboard_.blockers(*id);
    for (Queue& queue : std::span(queues_).first(common_queues_)) {
      if (!queue.can_take(blockers) || !try_launch(*id, queue)) continue;
      waiting_.erase(id);
      return true;
    }
  }
  return issue_urgent();
}

bool ComputeEngine::is_busy() const {
  return std::any_of(queues_.begin(), queues_.end(),
                     [](const Queue& queue) { return !queue.in_flight.empty(); });
}

void ComputeEngine::renew_queues() {
  for (Queue& queue : queues_) queue.handle = session_.make_queue();
}

void ComputeEngine::drain() {
  for (Queue& queue : queues_) queue.handle.finish();
}

// Another client may be running the same kernel.
ComputeEngine::Launch ComputeEngine::launch_in_turn(Index id, const Queue& queue) {
  Launch made{};
  session_.device().launch_order().after_others(this, queue.handle, [&] {
    made = launch(id, queue);
    return made.enqueued.events.last;
  });
  return made;
}

bool ComputeEngine::is_running_elsewhere(Index id, const Queue& queue) const {
  const auto is_alike = [&](const Launch& launch) {
    return may_share_a_kernel(scoreboard_.command(id), scoreboard_.command(launch.id));
  };
  return std::any_of(queues_.begin(), queues_.end(), [&](const Queue& other) {
    return &other != &queue &&
           std::any_of(other.in_flight.begin(), other.in_flight.end(), is_alike);
  });
}

ComputeEngine::Launch ComputeEngine::launch(Index id, const Queue& queue) {
  Launch made{id};
  const auto enqueue = [&]<class Kind>(const Kind& command) {
    if constexpr (KernelCommand<Kind>) {  // The server passes no other commands to this engine.
      const DeviceMatrix& subject = command.subject();
      made.span =
          session_.begin_span(Kind::kOrigin.activity, static_cast<int>(&queue - queues_.data()),
                              subject.rows * subject.cols * element_bytes(subject.precision));
      made.enqueued = session_.kernels(subject.precision, Kind::kOrigin.program)
                          .launch(command, session_.pools(), queue.handle);
    }
  };
  std::visit(enqueue, scoreboard_.command(id));
  return made;
}

}  // namespace offblas
