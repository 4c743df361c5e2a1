#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "offload/protocol/doorbell.hpp"

namespace offblas {

// Threads that call `work` until it finds nothing to do, and then wait for the bell.
class CopyThreads {
 public:
  // Starts as many of `count` threads as the system allows; the caller can do their work alone.
  CopyThreads(int count, Doorbell& bell, std::chrono::microseconds spin,
              std::function<bool(int thread)> work);
  CopyThreads(const CopyThreads&) = delete;
  CopyThreads& operator=(const CopyThreads&) = delete;
  ~CopyThreads();

  // The others sleep through the bell: waking them would cost a small call more than they give.
  void employ(int count);
  int employed() const { return employed_; }

 private:
  void run(int index);

  Doorbell call_up_;
  Doorbell& bell_;
  std::chrono::microseconds spin_;
  std::function<bool(int thread)> work_;
  std::atomic<int> employed_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace offblas
