#include "heuristics/quick_calls.hpp"

namespace offblas {

bool QuickCalls::excuse(const Call& call) {
  for (auto& [largest, calls_left] : entries_) {
    if (calls_left > 0 && call.routine == largest.routine && call.m <= largest.m &&
        call.n <= largest.n && call.k <= largest.k) {
      --calls_left;
      return true;
    }
  }
  return false;
}

void QuickCalls::note(const Call& call, Reason reason, Seconds taken) {
  // The other reasons may pass at any moment, or add up to a start.
  if (reason != Reason::host_faster && reason != Reason::no_device) return;
  if (taken >= kHopedCallSeconds) return;
  *std::ranges::min_element(entries_, {}, &Entry::calls_left) = {call, kCallsBetweenDecisions};
}

}  // namespace offblas
