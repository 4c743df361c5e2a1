#include "offload/worker/scoreboard.hpp"

namespace offblas {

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
  return id;
}

void Scoreboard::finish(Index id) {
  entry(id).finished = true;
  for (const Index follower : entry(id).followers) std::erase(entry(follower).blockers, id);
  for (; !window_.empty() && window_.front().finished; ++first_) window_.pop_front();
}

}  // namespace offblas
