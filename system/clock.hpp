#pragma once

#include <chrono>

#include "problem/precision.hpp"

namespace offblas {

// The current time in seconds, on a monotonic clock. Only differences between times have meaning.
inline Seconds now() {
  return std::chrono::duration<Seconds>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

// A source of the current time. The product uses `now`, and tests pass a clock that they control.
using Clock = Seconds (*)();

// Runs `action` once, and returns the wall-clock time that it took.
template <class Action>
Seconds seconds_of(Action&& action) {
  const Seconds start = now();
  action();
  return now() - start;
}

// Runs `action` `runs` times, and returns the shortest time. The minimum is the best estimate,
// because interference from other work can only make a run slower.
template <class Action>
Seconds fastest_of(int runs, Action&& action) {
  Seconds best = seconds_of(action);
  for (int run = 1; run < runs; ++run) best = std::min(best, seconds_of(action));
  return best;
}

// Runs `action` at least twice and until `span` seconds have passed, and returns the shortest time.
// Early runs are slow: clock frequencies take time to rise, and newly woken threads take time to
// spread over the cores.
template <class Action>
Seconds fastest_within(Seconds span, Action&& action) {
  const Seconds end = now() + span;
  Seconds best = fastest_of(2, action);
  while (now() < end) best = std::min(best, seconds_of(action));
  return best;
}

}  // namespace offblas
