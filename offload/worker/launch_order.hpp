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
  // and then calls `launch`, which must enqueue its work on `queue`, and returns its result.
  Enqueued after_others(const void* owner, const cl::CommandQueue& queue,
                        const std::function<Enqueued()>& launch) {
    const std::lock_guard lock(mutex_);
    std::erase_if(last_launches_, [&](const LastLaunch& last) {
      return last.owner == owner ? last.queue == queue() : has_finished(last.event);
    });
    std::vector<cl::Event> running;
    for (const LastLaunch& last : last_launches_) {
      if (last.owner != owner) running.push_back(last.event);
    }
    if (!running.empty()) queue.enqueueBarrierWithWaitList(&running);
    Enqueued enqueued = launch();
    last_launches_.push_back({owner, queue(), enqueued.last});
    return enqueued;
  }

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
