#pragma once

#include <atomic>
#include <thread>

#include "offload/protocol/doorbell.hpp"

namespace offblas {

// For a lock that is held for nanoseconds and wanted by all copy threads at once. On a mutex they
// would fall asleep and wake each other in turn, which costs a medium call a third of its time.
class SpinLock {
 public:
  void lock() {
    constexpr int kPollsBeforeYielding = 1000;
    // Waiters only read, so that they do not take the cache line from the holder.
    for (int polls = 0; is_held_.load(std::memory_order_relaxed) ||
                        is_held_.exchange(true, std::memory_order_acquire);) {
      if (polls < kPollsBeforeYielding) {
        ++polls;
        relax();
      } else {
        std::this_thread::yield();
      }
    }
  }

  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_ = false;
};

}  // namespace offblas
