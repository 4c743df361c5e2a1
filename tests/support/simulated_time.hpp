#pragma once

#include <functional>

#include "problem/precision.hpp"

namespace offblas::test {

// Gives the calling thread a monotonic clock of its own, so that what the library decides from
// measured times does not depend on this machine's speed or load. The clock advances by `tick` each
// time it is read, and `usleep` advances it instead of sleeping. The test program replaces those
// two functions of the C library for this, so it holds for every library that the program loads.
void simulate_time_in_this_thread(Seconds tick = 1e-6);

// Lets a test act between the steps of a call, such as the slices that a slow host computes.
void after_each_simulated_sleep(std::function<void()> action);

}  // namespace offblas::test
