#pragma once

#include <deque>
#include <vector>

#include "heuristics/shared_worker.hpp"
#include "offload/protocol/commands.hpp"

namespace offblas {

// Finds which commands must wait for which, from the memory that they read and write. Commands are
// numbered from 0 in the order of their arrival.
class Scoreboard {
 public:
  Index add(const Command& command);
  void finish(Index id);

  const Command& command(Index id) const { return entry(id).command; }
  const Footprint& footprint(Index id) const { return entry(id).footprint; }

  // The unfinished earlier commands that this one must follow, but for those that they follow.
  const std::vector<Index>& blockers(Index id) const { return entry(id).blockers; }

  Index added() const { return first_ + static_cast<Index>(window_.size()); }

  // Every command below this number has finished.
  Index first_unfinished() const { return first_; }

  // What the unfinished commands ask of the device.
  const DeviceLoad& backlog() const { return backlog_; }

 private:
  struct Entry {
    Command command;
    Footprint footprint;
    std::vector<Index> blockers{}, followers{};
    bool finished = false;
  };

  const Entry& entry(Index id) const { return window_[static_cast<std::size_t>(id - first_)]; }
  Entry& entry(Index id) { return window_[static_cast<std::size_t>(id - first_)]; }

  std::deque<Entry> window_;
  Index first_ = 0;
  DeviceLoad backlog_;
};

}  // namespace offblas
