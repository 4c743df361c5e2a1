// The multiply on NVIDIA's fp64 matrix units.

#define SLICES (TILE_K / 8)
#define LEFT_SLICE (TILE_M * 4)  // Pairs of reals in eight depth indices of a micro-panel.
#define RIGHT_SLICE (TILE_N * 4)

typedef struct {
  real2 a[FRAGMENTS_M][2];
  real2 b[FRAGMENTS_N];
} Slice;

#define LOAD_SLICE(slice, left, right)                                                        \
  {                                                                                           \
    UNROLL for (int y = 0; y < FRAGMENTS_N; ++y)(slice).b[y] = (right)[y * 32];               \
    UNROLL for (int x = 0; x < 2 * FRAGMENTS_M; ++x)(slice).a[x / 2][x % 2] = (left)[x * 32]; \
  }

INLINE void multiply_slice(real sum[FRAGMENTS_M][FRAGMENTS_N][4], const Slice* slice) {
  UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) {
    UNROLL for (int y = 0; y < FRAGMENTS_N; ++y) {
      multiply_fragment(sum[x][y], slice->a[x][0], slice->a[x][1], slice->b[y]);
    }
  }
}

kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void multiply(MULTIPLY_ARGUMENTS) {
  const int lane_a = WARP_ROW * 4 + LANE;
  int lane_b = WARP_COL * 4 + LANE;
  TAKE_SHARE();
  real sum[FRAGMENTS_M][FRAGMENTS_N][4] = {};

#if STAGES == 0
  // Fragments come straight through the cache, one slice ahead of their use.
  global const real2* a = (global const real2*)left + lane_a;
  global const real2* b = (global const real2*)right + lane_b;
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
  OPEN_RING(real2);
  lane_b += SLICES * LEFT_SLICE;
  Slice slices[2];
  wait_at(ring.filled, 0);
  LOAD_SLICE(slices[0], staged[0] + lane_a, staged[0] + lane_b);
  for (uint step = 0; step < steps; ++step) {
    begin_step(&ring, step);
    UNROLL for (int s = 0; s < SLICES; ++s) {
      local const real2* from = staged[step % STAGES];
      if (s == SLICES - 1 && step + 1 < steps) {
        wait_at(ring.filled, step + 1);
        from = staged[(step + 1) % STAGES];
      }
      const int next = (s + 1) % SLICES;
      LOAD_SLICE(slices[next % 2], from + next * LEFT_SLICE + lane_a,
                 from + next * RIGHT_SLICE + lane_b);
      multiply_slice(sum, &slices[s % 2]);
    }
    leave_stage(&ring, step);
  }
#endif

  Output out = MULTIPLY_OUTPUT;
  divert_if_partial(&out, whole_tiles, partials, partials_offset, tile_row, tile_col);
  store_fragments(&out, tile_row, tile_col, sum);
}
