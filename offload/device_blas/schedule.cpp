#include "offload/device_blas/schedule.hpp"

namespace offblas {

void schedule(Job job, std::span<const TilePlan> plans, const DeviceLimits& limits, Steps& steps,
              const ResidentInputs& resident) {
  TileEmitter emitter(steps, limits.total, resident);
  for (std::size_t group = 0; group < job.size(); ++group) {
    const Problem& problem = job[group];
    if (problem.is_degenerate()) continue;
    emitter.reserve(plans[group].pool_bytes);
    const auto emit = plans[group].thin_with  ? schedule_thin
                      : problem.is_in_place() ? schedule_in_place
                                              : schedule_product;
    for (Index i = 0; i < problem.count; ++i) {
      const Problem item = problem.item(i);
      emitter.begin(item, plans[group]);
      emit(item, plans[group], emitter);
    }
  }
}

}  // namespace offblas
