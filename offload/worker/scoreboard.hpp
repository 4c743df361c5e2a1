#pragma once

#include <deque>
#include <vector>

#include "heuristics/shared_worker.hpp"
#include "offload/protocol/commands.hpp"

namespace offblas {

// Tracks the dependencies among one client's commands, from the device memory that each reads and
// writes. Commands are numbered from 0 in the order of their arrival.
class Scoreboard {
 public:
  // Records a new command, finds the earlier commands that it must wait for, and returns its
  // number.
  Index add(const Command& command);

  // Marks a command as finished, which unblocks the commands that wait for it.
  void finish(Index id);

  const Command& command(Index id) const { return entry(id).command; }
  const Footprint& footprint(Index id) const { return entry(id).footprint; }

  // The unfinished earlier commands that command `id` must wait for, oldest first. A command that
  // one of these waits for in turn is left out. An empty list means that `id` may start.
  const std::vector<Index>& blockers(Index id) const { return entry(id).blockers; }

  // How many commands have been added, which is also the number that the next one will get.
  Index added() const { return first_id_ + static_cast<Index>(entries_.size()); }

  // Whether every command added so far has finished.
  bool is_empty() const { return entries_.empty(); }

  // The number of the oldest unfinished command. All commands with lower numbers have finished.
  Index first_unfinished() const { return first_id_; }

  // The total bytes to transfer and flops to compute for the unfinished commands.
  const DeviceLoad& backlog() const { return backlog_; }

 private:
  struct Entry {
    Command command;
    Footprint footprint;
    // The commands that this one waits for, and the later commands that wait for this one.
    std::vector<Index> blockers{}, dependents{};
    bool finished = false;
  };

  const Entry& entry(Index id) const { return entries_[static_cast<std::size_t>(id - first_id_)]; }
  Entry& entry(Index id) { return entries_[static_cast<std::size_t>(id - first_id_)]; }

  std::deque<Entry> entries_;  // The commands from number `first_id_` on.
  Index first_id_ = 0;
  DeviceLoad backlog_;
};

}  // namespace offblas
