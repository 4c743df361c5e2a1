#pragma once

#include <mutex>

#include "offload/worker/opencl.hpp"

namespace offblas {

// Keeps certain launches of different owners from running at the same time. The device does the
// waiting, and only for work that it already has, so a client that stops holds up nobody.
class LaunchOrder {
 public:
  // `launch` enqueues on that queue, and returns the last event.
  cl::Event after_others(const void* owner, const cl::CommandQueue& queue,
                         const std::function<cl::Event()>& launch);

 private:
  // NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
  struct Last {
    const void* owner;
    cl_command_queue queue;
    cl::Event event;
  };

  std::mutex mutex_;
  std::vector<Last> lasts_;  // One for each queue.
};

}  // namespace offblas
