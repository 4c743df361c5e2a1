#include "heuristics/decision_cache.hpp"

namespace offblas {

std::optional<Reason> DecisionCache::keeps_on_host(const Call& call) {
  for (auto& [largest, calls_left, reason] : entries_) {
    if (calls_left > 0 && call.routine == largest.routine && call.m <= largest.m &&
        call.n <= largest.n && call.k <= largest.k) {
      --calls_left;
      return reason;
    }
  }
  return std::nullopt;
}

void DecisionCache::note(const Call& call, Reason reason, Seconds taken) {
  // Only lasting reasons are cached. Others, such as a busy device, may end at any moment, or
  // belong to calls whose missed savings must be added up to justify starting the device.
  if (reason != Reason::host_faster && reason != Reason::no_device) return;
  if (taken >= kHopedCallSeconds) return;
  *std::ranges::min_element(entries_, {}, &Entry::calls_left) = {call, kCallsBetweenDecisions,
                                                                 reason};
}

std::optional<DecisionCache::Call> cache_key(const Task& task, const void* host_routine,
                                             const Settings& settings) {
  // Take the sizes of the call's last step, which in a solver such as gesv include both the order
  // of the matrix and the number of right-hand sides.
  const Work& last = task.work().back();
  const bool is_batch = last.count != 1 || (task.work().size() > 1 && !task.is_lapack());
  if (settings.mode != Mode::automatic || settings.reproducible || host_routine == nullptr ||
      is_batch)
    return std::nullopt;
  return DecisionCache::Call{host_routine, last.m, last.n, last.k};
}

}  // namespace offblas
