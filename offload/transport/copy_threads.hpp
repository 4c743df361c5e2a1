#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "offload/protocol/doorbell.hpp"

namespace offblas {

// A pool of threads that copy data. Each thread calls `work` with its own index for as long as that
// returns true. When `work` finds nothing to do, the thread polls `bell` for the time `spin`, and
// then sleeps until the bell rings.
class CopyThreads {
 public:
  // Starts as many of `count` threads as the system allows. The owner must be able to do all the
  // work on its own thread, since none may start.
  CopyThreads(int count, Doorbell& bell, std::chrono::microseconds spin,
              std::function<bool(int thread)> work);
  ~CopyThreads();

  // Lets only the first `count` threads work. The other threads stay asleep when the work bell
  // rings, since waking them would cost a small call more time than they would save.
  void set_active_count(int count);
  int active_count() const { return active_count_; }

 private:
  void run(int index);

  // Inactive threads sleep on this bell, which rings when the number of active threads grows.
  Doorbell activation_bell_;

  // Active threads wait on this bell, which rings when there may be new work.
  Doorbell& bell_;
  std::chrono::microseconds spin_;
  std::function<bool(int thread)> work_;
  std::atomic<int> active_count_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace offblas
