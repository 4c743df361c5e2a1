#include "tests/support/simulated_time.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cmath>
#include <ctime>

namespace {

constexpr std::int64_t kNanosecondsPerSecond = 1'000'000'000;

// In nanoseconds. A tick of zero leaves the thread on real time.
thread_local std::int64_t simulated_now = 0, simulated_tick = 0;
thread_local std::function<void()> after_sleep;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" [[gnu::visibility("default")]] int clock_gettime(clockid_t clock,
                                                            timespec* time) noexcept {
  if (simulated_tick == 0 || clock != CLOCK_MONOTONIC)
    return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  simulated_now += simulated_tick;
  *time = {simulated_now / kNanosecondsPerSecond, simulated_now % kNanosecondsPerSecond};
  return 0;
}

extern "C" [[gnu::visibility("default")]] int usleep(useconds_t microseconds) {
  const std::int64_t length = std::int64_t{microseconds} * 1000;
  const timespec span{length / kNanosecondsPerSecond, length % kNanosecondsPerSecond};
  if (simulated_tick == 0) return nanosleep(&span, nullptr);
  simulated_now += length;
  if (after_sleep) after_sleep();
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace offblas::test {

// The clock starts at a whole second near the real one, which other threads still read.
void simulate_time_in_this_thread(Seconds tick) {
  timespec real{};
  clock_gettime(CLOCK_MONOTONIC, &real);
  simulated_now = (real.tv_sec + 1) * kNanosecondsPerSecond;
  simulated_tick = std::llround(tick * kNanosecondsPerSecond);
}

void after_each_simulated_sleep(std::function<void()> action) { after_sleep = std::move(action); }

}  // namespace offblas::test
