#include "offload/worker/launch_order.hpp"

namespace offblas {

cl::Event LaunchOrder::after_others(const void* owner, const cl::CommandQueue& queue,
                                    const std::function<cl::Event()>& launch) {
  const std::lock_guard lock(mutex_);
  std::erase_if(last_launches_, [&](const LastLaunch& last) {
    return last.owner == owner ? last.queue == queue() : has_finished(last.event);
  });
  std::vector<cl::Event> running;
  for (const LastLaunch& last : last_launches_) {
    if (last.owner != owner) running.push_back(last.event);
  }
  if (!running.empty()) queue.enqueueBarrierWithWaitList(&running);
  last_launches_.push_back({owner, queue(), launch()});
  return last_launches_.back().event;
}

}  // namespace offblas
