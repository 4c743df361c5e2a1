#pragma once

#include <cstdint>
#include <ctime>

#include "problem/precision.hpp"

namespace offblas {

// Times are integers because floating-point arithmetic on them could raise exception flags, such as
// FE_INEXACT, in the thread of the program that called BLAS.
using Nanoseconds = std::int64_t;

// Reads a POSIX clock, by default the monotonic one.
inline Nanoseconds nanoseconds_on(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

inline Seconds in_seconds(Nanoseconds time) { return static_cast<Seconds>(time) / 1e9; }

}  // namespace offblas
