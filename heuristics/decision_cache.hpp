#pragma once

#include "heuristics/placement.hpp"

namespace offblas {

// Calls that the host has just finished sooner than a device would answer. A decision would add up
// to a tenth to their time, so the next few that are no larger go without one.
class DecisionCache {
 public:
  static constexpr int kCallsBetweenDecisions = 15;

  struct Call {
    const void* routine = nullptr;  // The host's own, so that each library speaks for itself.
    Index m = 0, n = 0, k = 0;
  };

  // Why this call may stay on the host undecided, if it may. It then counts as one of the few.
  std::optional<Reason> keeps_on_host(const Call& call);

  // After a call that stayed on the host for that reason.
  void note(const Call& call, Reason reason, Seconds taken);

 private:
  struct Entry {
    Call largest;
    int calls_left = 0;
    Reason reason{};
  };

  std::array<Entry, 4> entries_{};
};

// Nothing for a call whose place must not depend on timing, or whose sizes do not bound its work.
std::optional<DecisionCache::Call> cache_key(const Task& task, const void* host_routine,
                                             const Settings& settings);

}  // namespace offblas
