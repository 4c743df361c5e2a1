#pragma once

#include <atomic>
#include <thread>

#include "offload/protocol/doorbell.hpp"

namespace offblas {

// Paces a busy-wait loop: call `pause` between polls. The first calls only execute the CPU's pause
// instruction. Later ones yield the core, because the awaited thread may need it.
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

// A lock for critical sections that last nanoseconds, and that all the threads which copy matrix
// data want at once. On a mutex those threads would sleep and wake each other in turn, which costs
// a medium-sized call a third of its time.
class SpinLock {
 public:
  void lock() {
    // A waiter only reads the flag until the lock looks free, so that it does not take the cache
    // line away from the lock's holder.
    for (Backoff backoff; is_held_.load(std::memory_order_relaxed) ||
                          is_held_.exchange(true, std::memory_order_acquire);)
      backoff.pause();
  }

  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_ = false;
};

}  // namespace offblas
