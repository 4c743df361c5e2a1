#pragma once

#include <algorithm>
#include <atomic>

#include "problem/precision.hpp"

namespace offblas {

// How many bytes of vectors the process may still work through on one thread, in order to leave the
// host BLAS's threads asleep: see cblas_shim/serial_shares.hpp. One thread is slower than many that
// are awake already. So each device call renews the allowance from the time that it has saved, and
// the program cannot end up slower than without offblas.
class SerialAllowance {
 public:
  // Replaces the allowance after a device call that was `saved` seconds faster than the host.
  static void renew(Seconds saved) {
    constexpr double kShareOfSaving = 0.25, kBytesPerSecond = 8e9;
    // Waking the threads costs little beside this much work.
    constexpr Seconds kLongest = 10e-3;
    bytes_ = static_cast<Index>(kBytesPerSecond * std::clamp(kShareOfSaving * saved, 0., kLongest));
  }

  // Takes `bytes` from the allowance, and returns true, if so many are left. This uses no
  // floating-point arithmetic, which would raise flags in the caller's thread.
  static bool take(Index bytes) { return bytes_ >= bytes && bytes_.fetch_sub(bytes) >= bytes; }

 private:
  static constinit inline std::atomic<Index> bytes_ = 0;
};

}  // namespace offblas
