#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "offload/transport/trace.hpp"

namespace offblas {

// A loop whose iterations are independent, so that several threads can run them. The body must not
// throw. `activity` labels the iterations in a trace.
struct Loop {
  Activity activity = Activity::check;
  Index iterations = 0;
  std::function<void(Index iteration)> body{};
};

// Shares the iterations of one loop at a time among the copy threads, which run them when they have
// nothing to copy.
class SharedLoop {
 public:
  // Stops the previous loop, and offers the iterations of `loop` to the threads.
  void begin(Loop loop) {
    stop();
    loop_ = std::move(loop);
    next_ = 0;
    end_ = loop_.iterations;
  }

  bool has_work() const { return next_ < end_; }

  // Runs the next iteration on this thread, if one is left, and records it on `timeline`.
  void run_next_iteration(Timeline& timeline) {
    ++running_;
    if (const Index end = end_; end > 0) {
      if (const Index iteration = next_++; iteration < end) {
        const TraceScope traced(timeline, loop_.activity);
        loop_.body(iteration);
      }
    }
    --running_;
  }

  // Cancels the iterations that no thread has started, and returns once no thread is running one.
  void stop() {
    end_ = 0;
    while (running_ != 0) std::this_thread::yield();
  }

 private:
  Loop loop_;
  std::atomic<Index> next_ = 0, end_ = 0;

  // The number of threads that are inside `run_next_iteration`.
  std::atomic<int> running_ = 0;
};

}  // namespace offblas
