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
    while (!queue.in_flight.empty() && has_finished(queue.in_flight.front().events.last)) {
      session_.trace(queue.in_flight.front().span, queue.in_flight.front().events);
      session_.count_launch(scoreboard_.footprint(queue.in_flight.front().id), -1);
      if (const auto& header = queue.in_flight.front().emulation; header && header->front() > 0)
        session_.count_emulated_product();
      scoreboard_.finish(queue.in_flight.front().id);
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
    return made.events.last;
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
  const auto span_of = [&](Activity activity, const DeviceMatrix& matrix) {
    return session_.begin_span(activity, static_cast<int>(&queue - queues_.data()),
                               matrix.rows * matrix.cols * element_bytes(matrix.precision));
  };
  const auto with = [&](auto& kernels, Activity activity, const auto& kernel,
                        const DeviceMatrix& matrix) -> Launch {
    return {id, span_of(activity, matrix),
            Events{kernels.launch(kernel, session_.pools(), queue.handle)}};
  };
  const auto as = [&](Activity activity, const auto& kernel, const DeviceMatrix& matrix) {
    return with(session_.kernels(matrix.precision), activity, kernel, matrix);
  };
  const auto as_lapack = [&](Activity activity, const auto& kernel, const DeviceMatrix& matrix) {
    return with(session_.lapack_kernels(matrix.precision), activity, kernel, matrix);
  };
  const Command& command = scoreboard_.command(id);
  if (const auto* pack = std::get_if<command::Pack>(&command))
    return as(Activity::pack, *pack, pack->from);
  if (const auto* emulate = std::get_if<command::Emulate>(&command)) {
    const DeviceMatrix& result = emulate->operands.result;
    Launch made{
        id, span_of(Activity::emulate, result), {}, std::make_shared<EmulationKernels::Header>()};
    made.events = session_.emulation_kernels(result.precision)
                      .launch(*emulate, session_.pools(), queue.handle, *made.emulation);
    return made;
  }
  if (const auto* reduce = std::get_if<command::Reduce>(&command))
    return as(Activity::reduce, *reduce, reduce->operands.result);
  if (const auto* triangle = std::get_if<command::Triangle>(&command))
    return as(Activity::triangle, *triangle, triangle->operands.result);
  if (const auto* copy = std::get_if<command::Copy>(&command))
    return as_lapack(Activity::copy, *copy, copy->to);
  if (const auto* panel = std::get_if<command::Panel>(&command))
    return as_lapack(Activity::panel, *panel, panel->columns);
  if (const auto* latrd = std::get_if<command::Latrd>(&command))
    return as_lapack(Activity::panel, *latrd, latrd->square);
  if (const auto* labrd = std::get_if<command::Labrd>(&command))
    return as_lapack(Activity::panel, *labrd, labrd->matrix);
  if (const auto* swap = std::get_if<command::Laswp>(&command))
    return as_lapack(Activity::laswp, *swap, swap->columns);
  if (const auto* orient = std::get_if<command::Orient>(&command))
    return as_lapack(Activity::copy, *orient, orient->columns);
  if (const auto* gemv = std::get_if<command::Gemv>(&command))
    return as_lapack(Activity::gemv, *gemv, gemv->matrix);
  if (const auto* sum = std::get_if<command::Checksum>(&command))
    return as_lapack(Activity::checksum, *sum, sum->columns);
  const auto& multiply = std::get<command::Multiply>(command);
  return as(Activity::multiply, multiply, multiply.result);
}

}  // namespace offblas
