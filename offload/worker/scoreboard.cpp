#include "offload/worker/scoreboard.hpp"

namespace offblas {

Index Scoreboard::add(const Command& command) {
  const Index id = added();
  Entry fresh{command, footprint_of(command)};
  Index earlier_id = first_;
  for (Entry& earlier : window_) {
    if (!earlier.finished && fresh.footprint.conflicts_with(earlier.footprint)) {
      fresh.blockers.push_back(earlier_id);
      earlier.followers.push_back(id);
    }
    ++earlier_id;
  }
  window_.push_back(std::move(fresh));
  return id;
}

void Scoreboard::finish(Index id) {
  entry(id).finished = true;
  for (const Index follower : entry(id).followers) std::erase(entry(follower).blockers, id);
  for (; !window_.empty() && window_.front().finished; ++first_) window_.pop_front();
}

}  // namespace offblas
