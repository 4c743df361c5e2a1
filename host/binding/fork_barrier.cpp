#include "host/binding/fork_barrier.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>

namespace offblas {
namespace {

// A fork and a ForkBarrier wait for each other at most this long, and then go ahead. An unlimited
// wait could deadlock, since either may hold a lock that the other needs: a library's constructor
// that forks holds the dynamic loader's lock.
constexpr int kLongestWaitInMilliseconds = 2000;

// The number of threads that hold a ForkBarrier, and the number of fork() calls in progress.
constinit std::atomic<int> threads_inside = 0, forks_under_way = 0;

// How many ForkBarriers and fork() calls the current thread is inside. A thread must not wait for
// itself, which it would do when another pthread_atfork handler calls BLAS during its fork.
[[gnu::tls_model("initial-exec")]] constinit thread_local int own_barriers = 0, own_forks = 0;

// What the current thread contributes to `threads_inside`.
int own_count_inside() { return own_barriers > 0 ? 1 : 0; }

// Sleeps by a raw system call, because the C library's sleep functions are points at which the
// thread could be cancelled.
void pause_a_millisecond() {
  const int saved_errno = errno;
  const timespec span{.tv_sec = 0, .tv_nsec = 1'000'000};
  syscall(SYS_nanosleep, &span, nullptr);
  errno = saved_errno;
}

// Waits until `condition` holds, and returns false on a timeout. It polls and uses no mutex or
// condition variable, because fork() may be called from a signal handler.
bool wait_until(bool (*condition)()) {
  for (int pauses = 0; !condition(); ++pauses) {
    if (pauses == kLongestWaitInMilliseconds) return false;
    pause_a_millisecond();
  }
  return true;
}

bool no_other_thread_forks() { return forks_under_way == own_forks; }

// Enters the barrier unless another thread is forking. The thread counts itself in before it checks
// for forks, and before_fork does the reverse, so in a race at least one of them sees the other.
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
  ++forks_under_way;
  wait_until([] { return threads_inside <= own_count_inside(); });
}

void ForkBarrier::after_fork_in_parent() {
  --forks_under_way;
  --own_forks;
}

void ForkBarrier::after_fork_in_child() {
  forks_under_way = --own_forks;
  threads_inside = own_count_inside();
}

}  // namespace offblas
