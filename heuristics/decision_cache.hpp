#pragma once

#include "heuristics/placement.hpp"

namespace offblas {

// Remembers recent calls that the host finished in less time than any device needs to answer.
// Running the cost model would add up to a tenth to such a call's time, so the next few calls of
// the same routine that are no larger stay on the host without it.
class DecisionCache {
 public:
  // How many calls one entry keeps on the host before the cost model is consulted again.
  static constexpr int kCallsBetweenDecisions = 15;

  // The key of the cache: a routine and the sizes that it was called with.
  struct Call {
    // The address of the host library's routine, so that each BLAS library has its own entries.
    const void* routine = nullptr;
    Index m = 0, n = 0, k = 0;
  };

  // If an entry covers this call, uses up one of that entry's calls and returns the reason for
  // staying on the host. Otherwise returns nothing, and the call needs a full decision.
  std::optional<Reason> keeps_on_host(const Call& call);

  // Records that a call stayed on the host for `reason` and took `taken` seconds. If the call was
  // quick enough, it replaces the entry with the fewest calls left.
  void note(const Call& call, Reason reason, Seconds taken);

 private:
  struct Entry {
    Call largest;  // The entry covers calls of this routine with no larger m, n or k.
    int calls_left = 0;
    Reason reason{};
  };

  std::array<Entry, 4> entries_{};
};

// The key of a call in the DecisionCache. Returns nothing for a call that must not be cached: one
// whose placement must not depend on timing, or a batch, whose work m, n and k do not bound.
std::optional<DecisionCache::Call> cache_key(const Task& task, const void* host_routine,
                                             const Settings& settings);

}  // namespace offblas
