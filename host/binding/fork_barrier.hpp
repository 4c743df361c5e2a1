#pragma once

namespace offblas {

// While a ForkBarrier exists, a fork() in any other thread waits, for up to two seconds. Hold one
// when using the dynamic loader, or a child could inherit the loader's lock or a half-loaded
// library. Barriers may nest, and several threads may hold one at the same time.
class ForkBarrier {
 public:
  ForkBarrier();
  ForkBarrier(const ForkBarrier&) = delete;
  ForkBarrier& operator=(const ForkBarrier&) = delete;
  // The outermost barrier's destructor waits until the forks that it delayed have finished.
  ~ForkBarrier();

  // Whether another thread has begun a fork(), which the caller's barrier is then delaying.
  static bool holds_up_a_fork();

  // The three handlers to register with pthread_atfork.
  static void before_fork();
  static void after_fork_in_parent();
  static void after_fork_in_child();
};

}  // namespace offblas
