#pragma once

#include <chrono>

#include "problem/precision.hpp"

namespace offblas {

// On a clock that never jumps.
inline Seconds now() {
  return std::chrono::duration<Seconds>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

// `now`, unless a test sets the time.
using Clock = Seconds (*)();

template <class Action>
Seconds seconds_of(Action&& action) {
  const Seconds start = now();
  action();
  return now() - start;
}

// Disturbances only ever add time.
template <class Action>
Seconds fastest_of(int runs, Action&& action) {
  Seconds best = seconds_of(action);
  for (int run = 1; run < runs; ++run) best = std::min(best, seconds_of(action));
  return best;
}

// Also until `span` has passed: clocks take time to rise, and freshly woken threads to part.
template <class Action>
Seconds fastest_within(Seconds span, Action&& action) {
  const Seconds end = now() + span;
  Seconds best = fastest_of(2, action);
  while (now() < end) best = std::min(best, seconds_of(action));
  return best;
}

}  // namespace offblas
