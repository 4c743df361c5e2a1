#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace offblas {

// A wake-up signal in shared memory, by which one process wakes the threads of another. A waiter
// must first read `rings()`, then look for work, and only if there is none call `wait` with the
// count that it read. In that order no wake-up can be lost.
class alignas(64) Doorbell {
 public:
  // How many times `ring` has been called, modulo 2^32.
  std::uint32_t rings() const { return rings_.load(); }

  // Wakes all waiting threads. It makes a system call only if one of them is asleep.
  void ring();

  // Busy-waits for up to `spin`, and then sleeps for up to `sleep`, until `rings()` differs from
  // `seen`. Returns false on a timeout.
  bool wait(std::uint32_t seen, std::chrono::microseconds spin, std::chrono::microseconds sleep);

 private:
  std::atomic<std::uint32_t> rings_{0};
  std::atomic<std::uint32_t> sleepers_{0};
};

// Executes the CPU's pause instruction, which belongs in each iteration of a busy-wait loop.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace offblas
