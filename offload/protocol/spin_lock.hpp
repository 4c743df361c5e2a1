#pragma once

#include <atomic>
#include <thread>

#include "offload/protocol/doorbell.hpp"

namespace offblas {

// Between the polls of a short wait. It soon yields, since the awaited thread may need the core.
class Backoff {
 public:
  void pause() {
    constexpr int kPollsBeforeYielding = 1000;
    if (polls_ == kPollsBeforeYielding) return std::this_thread::yield();
    ++polls_;
    relax();
  }

 private:
  int polls_ = 0;
};

// For a lock that is held for nanoseconds and wanted by all copy threads at once. On a mutex they
// would fall asleep and wake each other in turn, which costs a medium call a third of its time.
class SpinLock {
 public:
  void lock() {
    // Waiters only read, so that they do not take the cache line from the holder.
    for (Backoff backoff; is_held_.load(std::memory_order_relaxed) ||
                          is_held_.exchange(true, std::memory_order_acquire);)
      backoff.pause();
  }

  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_ = false;
};

}  // namespace offblas
