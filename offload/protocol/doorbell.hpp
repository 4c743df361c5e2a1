#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace offblas {

// Wakes the threads of another process. A waiter reads `rings()`, looks for work, and if there is
// none waits for the count to change; that order cannot lose a ring.
class alignas(64) Doorbell {
 public:
  std::uint32_t rings() const { return rings_.load(); }
  void ring();

  // Polls for `spin`, then sleeps for at most `sleep`. Returns whether it has rung since `seen`.
  bool wait(std::uint32_t seen, std::chrono::microseconds spin, std::chrono::microseconds sleep);

 private:
  std::atomic<std::uint32_t> rings_{0};
  std::atomic<std::uint32_t> sleepers_{0};
};

// Tells the processor that this is a polling loop.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace offblas
