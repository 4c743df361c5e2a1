#include "host/binding/fork_barrier.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>

namespace offblas {
namespace {

// Either side may hold a lock that the other needs, as a constructor does that forks.
constexpr int kLongestWaitInMilliseconds = 2000;

constinit std::atomic<int> threads_inside = 0, forks = 0;

// This thread's barriers, and its fork, whose other handlers may call BLAS.
[[gnu::tls_model("initial-exec")]] constinit thread_local int own_barriers = 0, own_forks = 0;

int own_share() { return own_barriers > 0 ? 1 : 0; }

// Unlike the C library's ways to sleep, this is no point for cancellation.
void pause_a_millisecond() {
  const int saved_errno = errno;
  const timespec span{.tv_sec = 0, .tv_nsec = 1'000'000};
  syscall(SYS_nanosleep, &span, nullptr);
  errno = saved_errno;
}

// Polls, since a signal handler may fork.
bool wait_until(bool (*holds)()) {
  for (int pauses = 0; !holds(); ++pauses) {
    if (pauses == kLongestWaitInMilliseconds) return false;
    pause_a_millisecond();
  }
  return true;
}

bool no_other_thread_forks() { return forks == own_forks; }

// Counts itself before it looks, as a fork does, so that at least one of the two sees the other.
bool try_to_enter() {
  ++threads_inside;
  if (no_other_thread_forks()) return true;
  --threads_inside;
  return false;
}

}  // namespace

ForkBarrier::ForkBarrier() {
  if (own_barriers++ > 0) return;
  if (!wait_until(try_to_enter)) ++threads_inside;
}

ForkBarrier::~ForkBarrier() {
  if (--own_barriers > 0) return;
  --threads_inside;
  wait_until(no_other_thread_forks);
}

bool ForkBarrier::holds_up_a_fork() { return !no_other_thread_forks(); }

void ForkBarrier::before_fork() {
  ++own_forks;
  ++forks;
  wait_until([] { return threads_inside <= own_share(); });
}

void ForkBarrier::after_fork_in_parent() {
  --forks;
  --own_forks;
}

void ForkBarrier::after_fork_in_child() {
  forks = --own_forks;
  threads_inside = own_share();
}

}  // namespace offblas
