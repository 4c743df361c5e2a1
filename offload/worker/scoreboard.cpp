#include "offload/worker/scoreboard.hpp"

namespace offblas {

bool Scoreboard::Footprint::reads(const Region& region) const {
  return read[0].overlaps(region) || read[1].overlaps(region);
}

Scoreboard::Footprint Scoreboard::footprint_of(const Command& command) {
  if (const auto* upload = std::get_if<command::Upload>(&command)) return {upload->to, {}};
  if (const auto* download = std::get_if<command::Download>(&command)) {
    return {{}, {download->from}};
  }
  if (const auto* pack = std::get_if<command::Pack>(&command)) {
    return {pack->to.extent(), {pack->from.extent()}};
  }
  if (const auto* multiply = std::get_if<command::Multiply>(&command)) {
    return {multiply->result.extent(), {multiply->left.extent(), multiply->right.extent()}};
  }
  return {};
}

Index Scoreboard::add(const Command& command) {
  const Index id = added();
  Entry fresh{command, footprint_of(command)};
  const Footprint& mine = fresh.footprint;
  Index earlier_id = first_;
  for (Entry& earlier : window_) {
    const Footprint& theirs = earlier.footprint;
    if (!earlier.finished && (mine.written.overlaps(theirs.written) || mine.reads(theirs.written) ||
                              theirs.reads(mine.written))) {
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
