#include "offload/device_blas/arena.hpp"

#include <utility>

namespace offblas {

PoolBytes MemoryPlan::pool_bytes() const {
  PoolBytes pools{};
  std::ranges::transform(rings, stacks, pools.begin(), std::plus());
  return pools;
}

Arena::Scope::Scope(Arena& arena, Reuse reuse)
    : arena_(arena),
      outer_reuse_(std::exchange(arena.reuse_, reuse)),
      outer_stack_tops_(arena.stack_tops_),
      outer_ring_cursors_(arena.ring_cursors_),
      outer_held_(arena.held_.size()) {}

Arena::Scope::~Scope() {
  for (const Region& region : std::span(arena_.held_).subspan(outer_held_)) {
    const std::size_t pool = index_of(region.pool);
    if (arena_.reuse_ == Reuse::in_turn) arena_.ring_cursors_[pool] = outer_ring_cursors_[pool];
  }
  arena_.reuse_ = outer_reuse_;
  arena_.stack_tops_ = outer_stack_tops_;
  arena_.held_.resize(outer_held_);
}

Region Arena::allocate(Pool pool, Index bytes) {
  if (bytes == 0) return {pool};
  if (reuse_ != Reuse::at_once) return held_.emplace_back(allocate_transient(pool, bytes));
  const std::size_t index = index_of(pool);
  const Region region{pool, plan_.rings[index] + stack_tops_[index], round_up(bytes, kAlignment)};
  stack_tops_[index] += region.bytes;
  if (is_planning_) plan_.stacks[index] = std::max(plan_.stacks[index], stack_tops_[index]);
  if (stack_tops_[index] > plan_.stacks[index]) steps_->exceed_plan();
  return region;
}

// A ring takes the most that is ever held at once, and the requests of the launches that are still
// running behind those. It need never be larger than all requests together.
void Arena::plan_ring(Pool pool, Index bytes) {
  const std::size_t index = index_of(pool);
  Index held = bytes;
  for (const Region& each : held_) held += each.pool == pool ? each.bytes : 0;
  most_held_[index] = std::max(most_held_[index], held);
  largest_request_[index] = std::max(largest_request_[index], bytes);
  ring_cursors_[index] += bytes;
  const Index ample = most_held_[index] + (kLaunchesInFlight - 1) * largest_request_[index];
  plan_.rings[index] = std::max(plan_.rings[index], std::min(ring_cursors_[index], ample));
}

Region Arena::allocate_transient(Pool pool, Index bytes) {
  Index& cursor = ring_cursors_[index_of(pool)];
  Region region{pool, cursor, round_up(bytes, kAlignment)};
  if (is_planning_) {
    plan_ring(pool, region.bytes);
    return region;
  }
  // The search goes on behind each region that is held, and begins once more at the ring's start.
  for (bool has_wrapped = false;;) {
    const auto held =
        std::ranges::find_if(held_, [&](const Region& each) { return each.overlaps(region); });
    if (held != held_.end()) {
      region.offset = held->offset + held->bytes;
    } else if (region.offset + region.bytes <= plan_.rings[index_of(pool)]) {
      break;
    } else if (std::exchange(has_wrapped, true)) {
      steps_->exceed_plan();
      break;
    } else {
      region.offset = 0;
    }
  }
  cursor = region.offset + region.bytes;
  return region;
}

}  // namespace offblas
