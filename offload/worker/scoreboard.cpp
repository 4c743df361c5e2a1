#include "offload/worker/scoreboard.hpp"

namespace offblas {
namespace {

// Adds a command's bytes or flops to `load`, or subtracts them if `sign` is -1. Only transfers and
// multiplies are counted, because the other kernels take little time by comparison.
void count_work(const Command& command, double sign, DeviceLoad& load) {
  if (const auto* up = std::get_if<command::Upload>(&command))
    load.link_bytes += sign * static_cast<double>(up->to.bytes);
  if (const auto* down = std::get_if<command::Download>(&command))
    load.link_bytes += sign * static_cast<double>(down->from.bytes);
  if (const auto* product = std::get_if<command::Multiply>(&command))
    load.flops[index_of(product->result.precision)] += sign * product->flops();
}

}  // namespace

Index Scoreboard::add(const Command& command) {
  const Index id = added();
  Entry fresh{command, footprint_of(command)};
  // Go through the earlier commands from the newest to the oldest. A command that one of the new
  // command's blockers already waits for need not be listed too, which keeps long chains cheap.
  std::vector<bool> is_implied(entries_.size());
  for (Index earlier_id = id - 1; earlier_id >= first_id_; --earlier_id) {
    Entry& earlier = entry(earlier_id);
    if (earlier.finished) continue;
    if (!is_implied[earlier_id - first_id_]) {
      if (!fresh.footprint.conflicts_with(earlier.footprint)) continue;
      fresh.blockers.push_back(earlier_id);
      earlier.dependents.push_back(id);
    }
    for (const Index blocker : earlier.blockers) is_implied[blocker - first_id_] = true;
  }
  std::ranges::reverse(fresh.blockers);
  entries_.push_back(std::move(fresh));
  count_work(command, 1, backlog_);
  return id;
}

void Scoreboard::finish(Index id) {
  entry(id).finished = true;
  count_work(entry(id).command, -1, backlog_);
  for (const Index dependent : entry(id).dependents) std::erase(entry(dependent).blockers, id);
  for (; !entries_.empty() && entries_.front().finished; ++first_id_) entries_.pop_front();
  if (entries_.empty()) backlog_ = {};
}

}  // namespace offblas
