#pragma once

#include <mutex>

#include "offload/worker/opencl.hpp"

namespace offblas {

// Keeps certain kernel launches of different owners (clients) from running at the same time. The
// waiting is done on the device, by a barrier, and only for launches that are already enqueued. A
// client that is stopped therefore cannot block the others.
class LaunchOrder {
 public:
  // Makes `queue` wait for the unfinished launches that other owners have made through this object,
  // and then calls `launch`, which must enqueue its work on `queue` and return the last event.
  cl::Event after_others(const void* owner, const cl::CommandQueue& queue,
                         const std::function<cl::Event()>& launch);

 private:
  // The most recent launch that one owner has made on one queue.
  // NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
  struct LastLaunch {
    const void* owner;
    cl_command_queue queue;
    cl::Event event;
  };

  std::mutex mutex_;
  std::vector<LastLaunch> last_launches_;
};

}  // namespace offblas
