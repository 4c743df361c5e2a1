#include "offload/worker/launch_order.hpp"

namespace offblas {

cl::Event LaunchOrder::after_others(const void* owner, const cl::CommandQueue& queue,
                                    const std::function<cl::Event()>& launch) {
  const std::lock_guard lock(mutex_);
  std::erase_if(lasts_, [&](const Last& last) {
    return last.owner == owner ? last.queue == queue() : has_finished(last.event);
  });
  std::vector<cl::Event> running;
  for (const Last& last : lasts_) {
    if (last.owner != owner) running.push_back(last.event);
  }
  if (!running.empty()) queue.enqueueBarrierWithWaitList(&running);
  lasts_.push_back({owner, queue(), launch()});
  return lasts_.back().event;
}

}  // namespace offblas
