#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "offload/protocol/timeline.hpp"

namespace offblas {

// A loop whose turns are independent, and must not throw.
struct Loop {
  Activity activity = Activity::check;
  Index turns = 0;
  std::function<void(Index turn)> body{};
};

// Runs one on any number of copy threads, while they have nothing to copy.
class SharedLoop {
 public:
  void begin(Loop loop) {
    stop();
    loop_ = std::move(loop);
    next_ = 0;
    end_ = loop_.turns;
  }

  bool has_work() const { return next_ < end_; }

  // `run` is given the loop and a turn.
  template <class Runner>
  void take_turn(Runner run) {
    ++running_;
    if (const Index end = end_; end > 0) {
      if (const Index turn = next_++; turn < end) run(loop_, turn);
    }
    --running_;
  }

  // Drops the turns that nobody has taken, and returns once no copy thread is in one.
  void stop() {
    end_ = 0;
    while (running_ != 0) std::this_thread::yield();
  }

 private:
  Loop loop_;
  std::atomic<Index> next_ = 0, end_ = 0;
  std::atomic<int> running_ = 0;
};

}  // namespace offblas
