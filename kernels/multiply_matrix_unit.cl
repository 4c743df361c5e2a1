// The multiply on NVIDIA's fp64 matrix units, through inline PTX. A work-group makes a
// TILE_M x TILE_N tile, and each warp holds ITEM_M x ITEM_N of it as 16 x 8 fragments.

#define WARPS_M (TILE_M / ITEM_M)
#define WARPS (WARPS_M * (TILE_N / ITEM_N))
#define GROUP_ITEMS (32 * WARPS)
#define FRAGMENTS_M (ITEM_M / 16)
#define FRAGMENTS_N (ITEM_N / 8)
#define SLICES (TILE_K / 8)
#define LEFT_SLICE (TILE_M * 4)  // Pairs of reals in eight depth indices of a panel.
#define RIGHT_SLICE (TILE_N * 4)

// Panels are stored in the order in which lanes hold them, so every load is 16 contiguous bytes a
// lane. The instruction's rows g and g + 8 stand for our rows 2g and 2g + 1, which gives one lane
// both parts of a complex result.
INLINE long left_position(uint row, uint k) {
  return (long)(k / 8) * (TILE_M * 8) + row / 16 * 128 + k / 4 % 2 * 64 +
         (row / 2 % 8 * 4 + k % 4) * 2 + row % 2;
}
INLINE long right_position(uint col, uint k) {
  return (long)(k / 8) * (TILE_N * 8) + col / 8 * 64 + (col % 8 * 4 + k % 4) * 2 + k / 4 % 2;
}

typedef struct {
  real2 a[FRAGMENTS_M][2];
  real2 b[FRAGMENTS_N];
} Slice;

#define LOAD_SLICE(slice, left, right)                                                        \
  {                                                                                           \
    UNROLL for (int y = 0; y < FRAGMENTS_N; ++y)(slice).b[y] = (right)[y * 32];               \
    UNROLL for (int x = 0; x < 2 * FRAGMENTS_M; ++x)(slice).a[x / 2][x % 2] = (left)[x * 32]; \
  }

INLINE void multiply_fragment(real c[4], real2 a_low, real2 a_high, real2 b) {
#if FRAGMENT_ROWS == 16
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a_low.x), "d"(a_low.y), "d"(a_high.x), "d"(a_high.y), "d"(b.x), "d"(b.y));
#else
// Before Hopper the only fp64 instruction is a quarter of that size.
#define QUARTER(c0, c1, a, b)                                                         \
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};" \
      : "+d"(c0), "+d"(c1)                                                            \
      : "d"(a), "d"(b))
  QUARTER(c[0], c[1], a_low.x, b.x);
  QUARTER(c[2], c[3], a_low.y, b.x);
  QUARTER(c[0], c[1], a_high.x, b.y);
  QUARTER(c[2], c[3], a_high.y, b.y);
#endif
}

INLINE void multiply_slice(real sum[FRAGMENTS_M][FRAGMENTS_N][4], const Slice* slice) {
  UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) {
    UNROLL for (int y = 0; y < FRAGMENTS_N; ++y) {
      multiply_fragment(sum[x][y], slice->a[x][0], slice->a[x][1], slice->b[y]);
    }
  }
}

#if STAGES > 0
#define LAG (STAGES > 3 ? 2 : 1)
#define SYNC_WARP() asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")
#define SHARED(pointer) ((uint)(size_t)(pointer))

INLINE void wait_for_phase(uint gate, int parity) {
  asm volatile(
      "{ .reg .pred done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra again; }" ::"r"(gate),
      "r"(parity)
      : "memory");
}

INLINE void copy_in_bulk(uint to, global const real2* from, int bytes, uint gate) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(to),
      "l"(from), "r"(bytes), "r"(gate)
      : "memory");
}

INLINE void fill_stage(uint stage, uint gate, global const real2* a, global const real2* b,
                       long step) {
  const int left_bytes = SLICES * LEFT_SLICE * 16;
  const int right_bytes = SLICES * RIGHT_SLICE * 16;
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(gate),
               "r"(left_bytes + right_bytes)
               : "memory");
  copy_in_bulk(stage, a + step * (SLICES * LEFT_SLICE), left_bytes, gate);
  copy_in_bulk(stage + left_bytes, b + step * (SLICES * RIGHT_SLICE), right_bytes, gate);
}
#endif

kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void multiply(MULTIPLY_ARGUMENTS) {
  const int item = (int)get_local_id(0);
  const int lane = item % 32;
  const int warp_row = item / 32 % WARPS_M * ITEM_M;
  const int warp_col = item / 32 / WARPS_M * ITEM_N;
  const int lane_a = warp_row * 4 + lane;
  int lane_b = warp_col * 4 + lane;
  TAKE_SHARE();
  global const real2* a = (global const real2*)left;
  global const real2* b = (global const real2*)right;
  real sum[FRAGMENTS_M][FRAGMENTS_N][4] = {};

#if STAGES == 0
  // Fragments come straight through the cache, one slice ahead of their use.
  a += lane_a;
  b += lane_b;
  Slice even, odd;
  LOAD_SLICE(even, a, b);
  for (int remaining = steps * SLICES; remaining > 0; remaining -= 2) {
    LOAD_SLICE(odd, a + LEFT_SLICE, b + RIGHT_SLICE);
    multiply_slice(sum, &even);
    if (remaining > 2) {
      a += 2 * LEFT_SLICE;
      b += 2 * RIGHT_SLICE;
    }
    LOAD_SLICE(even, a, b);
    multiply_slice(sum, &odd);
  }
#else
  // The copy engine fills a ring of stages. Warps meet only at its gates, so they drift apart and
  // one's loads hide behind another's arithmetic.
  local real2 staged[STAGES][SLICES * (LEFT_SLICE + RIGHT_SLICE)] __attribute__((aligned(128)));
  local ulong filled[STAGES], emptied[STAGES];
  if (item == 0) {
    UNROLL for (int stage = 0; stage < STAGES; ++stage) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(SHARED(filled + stage)));
      asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(SHARED(emptied + stage)),
                   "n"(WARPS));
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    for (int step = 0; step < STAGES && step < steps; ++step) {
      fill_stage(SHARED(staged[step]), SHARED(filled + step), a, b, step);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  lane_b += SLICES * LEFT_SLICE;
  Slice slices[2];
  wait_for_phase(SHARED(filled), 0);
  LOAD_SLICE(slices[0], staged[0] + lane_a, staged[0] + lane_b);
  for (uint step = 0; step < steps; ++step) {
    const uint stage = step % STAGES;
    // Warps take turns to refill the stage of LAG steps ago, which slower warps have left by now.
    const uint old = step - LAG;
    if (item == step % WARPS * 32 && step >= LAG && old + STAGES < steps) {
      wait_for_phase(SHARED(emptied + old % STAGES), old / STAGES % 2);
      fill_stage(SHARED(staged[old % STAGES]), SHARED(filled + old % STAGES), a, b, old + STAGES);
    }
    SYNC_WARP();
    UNROLL for (int s = 0; s < SLICES; ++s) {
      local const real2* from = staged[stage];
      if (s == SLICES - 1 && step + 1 < steps) {
        wait_for_phase(SHARED(filled + (step + 1) % STAGES), (step + 1) / STAGES % 2);
        from = staged[(step + 1) % STAGES];
      }
      const int next = (s + 1) % SLICES;
      LOAD_SLICE(slices[next % 2], from + next * LEFT_SLICE + lane_a,
                 from + next * RIGHT_SLICE + lane_b);
      multiply_slice(sum, &slices[s % 2]);
    }
    SYNC_WARP();
    if (lane == 0) {
      asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(SHARED(emptied + stage))
                   : "memory");
    }
  }
#endif

  Output out = MULTIPLY_OUTPUT;
  divert_if_partial(&out, whole_tiles, partials, partials_offset, tile_row, tile_col);
  // Registers cannot be indexed, so each column of fragments in turn moves to the front.
  ROLLED for (int y = 0; y < FRAGMENTS_N; ++y) {
    UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) {
      const int row = tile_row * TILE_M + warp_row + x * 16 + lane / 4 * 2;
      const int col = tile_col * TILE_N + warp_col + y * 8 + lane % 4 * 2;
      store_pair(&out, row, col, sum[x][0][0], sum[x][0][2]);
      store_pair(&out, row, col + 1, sum[x][0][1], sum[x][0][3]);
      UNROLL for (int i = 4; i < 4 * FRAGMENTS_N; ++i) sum[x][i / 4 - 1][i % 4] =
          sum[x][i / 4][i % 4];
    }
  }
}
