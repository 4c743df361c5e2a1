#include "offload/protocol/doorbell.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace offblas {

// Doorbell calls futex directly, because std::atomic::wait works only within one process and has no
// timeout.

void Doorbell::ring() {
  ++rings_;
  if (sleepers_ != 0) syscall(SYS_futex, &rings_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

bool Doorbell::wait(std::uint32_t seen, std::chrono::microseconds spin,
                    std::chrono::microseconds sleep) {
  const auto end_of_spin = std::chrono::steady_clock::now() + spin;
  while (std::chrono::steady_clock::now() < end_of_spin) {
    for (int poll = 0; poll < 32; ++poll) {
      if (rings() != seen) return true;
      relax();
    }
    sched_yield();
  }
  const timespec limit{sleep.count() / 1'000'000, sleep.count() % 1'000'000 * 1000};
  // The futex returns at once if the count no longer equals `seen`, so no wake-up is lost.
  ++sleepers_;
  syscall(SYS_futex, &rings_, FUTEX_WAIT, seen, &limit, nullptr, 0);
  --sleepers_;
  return rings() != seen;
}

}  // namespace offblas
