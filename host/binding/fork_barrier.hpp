#pragma once

namespace offblas {

// While one exists, no other thread forks. A child would inherit the dynamic loader's lock, or a
// library that is half loaded. Barriers nest, and do not keep threads from each other.
class ForkBarrier {
 public:
  ForkBarrier();
  ForkBarrier(const ForkBarrier&) = delete;
  ForkBarrier& operator=(const ForkBarrier&) = delete;
  ~ForkBarrier();  // Returns once the forks that it held up are done.

  static bool holds_up_a_fork();

  // For pthread_atfork.
  static void before_fork();
  static void after_fork_in_parent();
  static void after_fork_in_child();
};

}  // namespace offblas
