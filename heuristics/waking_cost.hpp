#pragma once

#include <atomic>

#include "problem/precision.hpp"

namespace offblas {

// Estimates what a device call costs the program after the call has returned.
//
// A device call sends the host BLAS's spinning threads to sleep, so the program's next threaded
// call on the host has to wake them, one by one. That can take longer than a short device call
// saves, and it never shows in the device call's own time. But the next device call finds the
// threads spinning again, which shows that they have been woken. Any thread may use this class.
class WakingCost {
 public:
  // Records that a device call at `time` has sent `threads` spinning threads to sleep.
  void note_rest(int threads, Seconds time) {
    // The first of a series finds threads that no device call had sent to sleep.
    average_ = is_current(time) ? (average_ + kSecondsPerThread * threads) / 2 : 0;
    last_rest_ = time;
  }

  // The delay that a device call at `time` is expected to cause in a later host call.
  Seconds expected(Seconds time) const { return is_current(time) ? average_.load() : 0; }

 private:
  // The time to wake one thread, as measured in a virtual machine, where it is longest.
  static constexpr Seconds kSecondsPerThread = 100e-6;
  // After this long without a device call the estimate is dropped, since the program may have gone
  // on to other work. Finding out anew costs two wakings, or about 1% of this time.
  static constexpr Seconds kLifetime = 0.25;

  bool is_current(Seconds time) const { return time - last_rest_ < kLifetime; }

  std::atomic<Seconds> average_ = 0, last_rest_ = -kLifetime;
};

}  // namespace offblas
