#pragma once

#include "offload/protocol/steps.hpp"

namespace offblas {

// How much of each pool a call needs. A pool begins with its ring, and its stack follows.
struct MemoryPlan {
  PoolBytes rings{}, stacks{};

  PoolBytes pool_bytes() const;
};

// Hands out the device memory of one call, to BLAS and LAPACK routines alike.
//
// The worker holds a command back until earlier ones are done with its memory. So memory can be
// handed out again as soon as its last step has been emitted, and never has to be waited for. But
// steps that share memory cannot overlap, and so a scope says when its memory is to be reused.
class Arena {
 public:
  enum class Reuse {
    at_once,  // From a stack: for lasting matrices, and for steps that wait for each other anyway.
    late,     // From a ring: for steps that are to overlap the next few of their kind.
    in_turn,  // From a ring too, but the next scope gets the same memory. For a chain within such
              // steps.
  };

  // All that is allocated while this is the innermost scope is released when the scope ends. Scopes
  // end in the reverse order of their beginning.
  class Scope {
   public:
    explicit Scope(Arena& arena, Reuse reuse = Reuse::at_once);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Arena& arena_;
    Reuse outer_reuse_;
    PoolBytes outer_stack_tops_, outer_ring_cursors_;
    std::size_t outer_held_;
  };

  // A request that the plan has no room for goes to Steps::exceed_plan. An arena without a plan is
  // that of a dry run: it grants every request, and makes the plan that would serve them.
  Arena(Steps& steps, const std::optional<MemoryPlan>& plan)
      : steps_(&steps), is_planning_(!plan), plan_(plan.value_or(MemoryPlan{})) {}

  bool is_planning() const { return is_planning_; }
  const MemoryPlan& plan() const { return plan_; }

  // The region stays valid until the innermost scope ends, or else until the call does.
  Region allocate(Pool pool, Index bytes);

  // The region stays valid until its ring comes round. That serves for the steps that are emitted
  // next, and for a tile schedule, whose plan has sized the rings for all that it holds.
  Region allocate_transient(Pool pool, Index bytes);

 private:
  void plan_ring(Pool pool, Index bytes);

  Steps* steps_;
  bool is_planning_;
  MemoryPlan plan_;
  Reuse reuse_ = Reuse::at_once;
  PoolBytes stack_tops_{}, ring_cursors_{};
  std::vector<Region> held_;  // The regions of the rings that belong to open scopes.

  // What a dry run has seen of each ring.
  PoolBytes largest_request_{}, most_held_{};
};

}  // namespace offblas
