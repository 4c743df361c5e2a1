// A ring of stages in local memory, which Hopper's copy engine fills with one step of both
// micro-panels each. Warps meet only at its mbarriers, so they drift apart and one's loads hide
// behind another's arithmetic.

#if STAGES > 0
#define LEFT_STEP_BYTES (TILE_K * TILE_M * CELLS * (int)sizeof(cell))
#define RIGHT_STEP_BYTES (TILE_K * TILE_N * CELLS * (int)sizeof(cell))
#define STAGE_BYTES (LEFT_STEP_BYTES + RIGHT_STEP_BYTES)
#define LAG (STAGES > 3 ? 2 : 1)
#define SYNC_WARP() asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")

typedef struct {
  uint staged, filled, emptied;  // Local addresses: the stages, and two mbarriers for each.
  global const char *left, *right;
  uint steps;
} Ring;

// Declares `staged`, as vectors of that type, and `ring`.
#define OPEN_RING(vector)                                                                  \
  local vector staged[STAGES][STAGE_BYTES / sizeof(vector)] __attribute__((aligned(128))); \
  local ulong filled[STAGES], emptied[STAGES];                                             \
  const Ring ring = {SHARED(staged),                                                       \
                     SHARED(filled),                                                       \
                     SHARED(emptied),                                                      \
                     (global const char*)left,                                             \
                     (global const char*)right,                                            \
                     steps};                                                               \
  if (get_local_id(0) == 0) start_ring(&ring);                                             \
  barrier(CLK_LOCAL_MEM_FENCE)

INLINE uint mbarrier_of(uint mbarriers, uint step) { return mbarriers + step % STAGES * 8; }

INLINE void wait_at(uint mbarriers, uint step) {
  asm volatile(
      "{ .reg .pred done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra again; }" ::"r"(mbarrier_of(mbarriers, step)),
      "r"(step / STAGES % 2)
      : "memory");
}

INLINE void copy_in_bulk(uint to, global const char* from, int bytes, uint mbarrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(to),
      "l"(from), "r"(bytes), "r"(mbarrier)
      : "memory");
}

INLINE void fill_stage(const Ring* ring, uint step) {
  const uint stage = ring->staged + step % STAGES * STAGE_BYTES;
  const uint mbarrier = mbarrier_of(ring->filled, step);
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(mbarrier),
               "r"(STAGE_BYTES)
               : "memory");
  copy_in_bulk(stage, ring->left + (long)step * LEFT_STEP_BYTES, LEFT_STEP_BYTES, mbarrier);
  copy_in_bulk(stage + LEFT_STEP_BYTES, ring->right + (long)step * RIGHT_STEP_BYTES,
               RIGHT_STEP_BYTES, mbarrier);
}

INLINE void start_ring(const Ring* ring) {
  UNROLL for (int stage = 0; stage < STAGES; ++stage) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(mbarrier_of(ring->filled, stage)));
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(mbarrier_of(ring->emptied, stage)),
                 "n"(WARPS));
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  for (uint step = 0; step < STAGES && step < ring->steps; ++step) fill_stage(ring, step);
}

// From the first step, once every warp has left the last.
INLINE void restart_ring(const Ring* ring) {
  UNROLL for (int stage = 0; stage < STAGES; ++stage) {
    asm volatile("mbarrier.inval.shared::cta.b64 [%0]; mbarrier.inval.shared::cta.b64 [%1];" ::"r"(
                     mbarrier_of(ring->filled, stage)),
                 "r"(mbarrier_of(ring->emptied, stage))
                 : "memory");
  }
  start_ring(ring);
}

// Warps take turns to refill the stage of LAG steps ago, which slower warps have left by now.
INLINE void begin_step(const Ring* ring, uint step) {
  const uint old = step - LAG;
  if ((uint)get_local_id(0) == step % WARPS * 32 && step >= LAG && old + STAGES < ring->steps) {
    wait_at(ring->emptied, old);
    fill_stage(ring, old + STAGES);
  }
  SYNC_WARP();
}

INLINE void leave_stage(const Ring* ring, uint step) {
  SYNC_WARP();
  if (LANE == 0) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(mbarrier_of(ring->emptied, step))
                 : "memory");
  }
}
#endif
