#include "offload/worker/scoreboard.hpp"

namespace offblas {
namespace {

// The other kernels take little beside these.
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
  // A command that a blocker waits for needs no mention, which keeps long chains cheap.
  std::vector<bool> is_implied(window_.size());
  for (Index earlier_id = id - 1; earlier_id >= first_; --earlier_id) {
    Entry& earlier = entry(earlier_id);
    if (earlier.finished) continue;
    if (!is_implied[earlier_id - first_]) {
      if (!fresh.footprint.conflicts_with(earlier.footprint)) continue;
      fresh.blockers.push_back(earlier_id);
      earlier.followers.push_back(id);
    }
    for (const Index blocker : earlier.blockers) is_implied[blocker - first_] = true;
  }
  std::reverse(fresh.blockers.begin(), fresh.blockers.end());
  window_.push_back(std::move(fresh));
  count_work(command, 1, backlog_);
  return id;
}

void Scoreboard::finish(Index id) {
  entry(id).finished = true;
  count_work(entry(id).command, -1, backlog_);
  for (const Index follower : entry(id).followers) std::erase(entry(follower).blockers, id);
  for (; !window_.empty() && window_.front().finished; ++first_) window_.pop_front();
  if (window_.empty()) backlog_ = {};
}

}  // namespace offblas
