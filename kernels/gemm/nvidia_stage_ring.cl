// A pipeline that feeds the multiply kernels on NVIDIA Hopper. Local memory holds a ring of STAGES
// buffers, called stages. Hopper's asynchronous bulk copy fills each with one step (TILE_K depth
// indices) of both packed operands. Warps synchronise only through each stage's mbarriers, and not
// through work-group barriers. They therefore drift apart, and one warp's loads overlap another's
// arithmetic.

#if STAGES > 0
#define LEFT_STEP_BYTES (TILE_K * TILE_M * CELLS * (int)sizeof(cell))
#define RIGHT_STEP_BYTES (TILE_K * TILE_N * CELLS * (int)sizeof(cell))
#define STAGE_BYTES (LEFT_STEP_BYTES + RIGHT_STEP_BYTES)
// How many steps after its use a stage buffer is refilled. The delay lets slower warps finish
// reading it, so that the warp that refills it seldom has to wait.
#define REFILL_LAG (STAGES > 3 ? 2 : 1)
#define SYNC_WARP() asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")

// The state of the ring of stage buffers through which a work-group streams its packed operands.
typedef struct {
  // Shared-memory addresses of three arrays: the stage buffers, the mbarriers that signal that a
  // stage's data has arrived, and the mbarriers that signal that every warp has read a stage.
  uint staged, filled, emptied;
  global const char *left, *right;
  uint steps;
} Ring;

// Declares the stage buffers `staged`, as arrays of the type `vector`, and their Ring, `ring`, and
// starts the first copies. The kernel must have `left`, `right` and `steps` in scope.
#define DECLARE_RING(vector)                                                                       \
  local vector staged[STAGES][STAGE_BYTES / sizeof(vector)] __attribute__((aligned(128)));         \
  local ulong filled[STAGES], emptied[STAGES];                                                     \
  const Ring ring = {SHARED_ADDRESS(staged),   SHARED_ADDRESS(filled),    SHARED_ADDRESS(emptied), \
                     (global const char*)left, (global const char*)right, steps};                  \
  if (get_local_id(0) == 0) start_ring(&ring);                                                     \
  barrier(CLK_LOCAL_MEM_FENCE)

// Returns the address of the 8-byte mbarrier, within the array `mbarriers`, of the stage that holds
// `step`.
INLINE uint mbarrier_of(uint mbarriers, uint step) { return mbarriers + step % STAGES * 8; }

// Spins until the stage buffer of `step` has been filled, if `mbarriers` is ring->filled, or has
// been read by every warp, if it is ring->emptied. An mbarrier's parity flips with each lap of the
// ring.
INLINE void wait_for_mbarrier(uint mbarriers, uint step) {
  asm volatile(
      "{ .reg .pred done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra again; }" ::"r"(mbarrier_of(mbarriers, step)),
      "r"(step / STAGES % 2)
      : "memory");
}

// Starts an asynchronous copy from global to local memory, which reports its bytes to `mbarrier`.
INLINE void copy_in_bulk(uint to, global const char* from, int bytes, uint mbarrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(to),
      "l"(from), "r"(bytes), "r"(mbarrier)
      : "memory");
}

// Starts copying one step of both operands into that step's buffer. One work-item calls this
// function. The buffer's `filled` mbarrier completes when all the bytes have arrived.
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

// Initialises the mbarriers, and starts to fill every stage buffer. One work-item calls this
// function.
INLINE void start_ring(const Ring* ring) {
  UNROLL for (int stage = 0; stage < STAGES; ++stage) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(mbarrier_of(ring->filled, stage)));
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(mbarrier_of(ring->emptied, stage)),
                 "n"(WARPS));
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  for (uint step = 0; step < STAGES && step < ring->steps; ++step) fill_stage(ring, step);
}

// Resets the ring of stage buffers to stream the operands again from step 0. One work-item calls
// this function, after every warp has finished the last step.
INLINE void restart_ring(const Ring* ring) {
  UNROLL for (int stage = 0; stage < STAGES; ++stage) {
    asm volatile("mbarrier.inval.shared::cta.b64 [%0]; mbarrier.inval.shared::cta.b64 [%1];" ::"r"(
                     mbarrier_of(ring->filled, stage)),
                 "r"(mbarrier_of(ring->emptied, stage))
                 : "memory");
  }
  start_ring(ring);
}

// Every warp calls this function once for each step, and the warps take turns to do its work. The
// first lane of one warp waits until all warps have released the buffer that was used REFILL_LAG
// steps ago, and then starts to fill it with the next step that belongs there.
INLINE void refill_old_stage(const Ring* ring, uint step) {
  const uint old = step - REFILL_LAG;
  if ((uint)get_local_id(0) == step % WARPS * 32 && step >= REFILL_LAG &&
      old + STAGES < ring->steps) {
    wait_for_mbarrier(ring->emptied, old);
    fill_stage(ring, old + STAGES);
  }
  SYNC_WARP();
}

// Signals that this warp has finished reading the stage buffer of `step`. The buffer can be
// refilled once every warp has done so.
INLINE void release_stage(const Ring* ring, uint step) {
  SYNC_WARP();
  if (LANE == 0) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(mbarrier_of(ring->emptied, step))
                 : "memory");
  }
}
#endif
