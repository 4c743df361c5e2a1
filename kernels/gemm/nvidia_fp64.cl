// The multiply kernel for NVIDIA's fp64 matrix units. Single precision can use it too: its operands
// are then packed as doubles, and the result is rounded last.

// A slice is eight depth indices, which one multiply_fragment consumes. SLICES of them make one
// step.
#define SLICES (TILE_K / 8)
// The size of one slice (eight depth indices) of each packed operand, in pairs of reals.
#define LEFT_SLICE (TILE_M * 4)
#define RIGHT_SLICE (TILE_N * 4)

// The registers in which one lane holds its part of both operands for eight depth indices.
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
  SELECT_TILE_AND_DEPTH();
  real sum[FRAGMENTS_M][FRAGMENTS_N][4] = {};

#if STAGES == 0
  // Without local memory, each lane loads its operands straight from global memory, through the
  // cache. `even` and `odd` alternate, so that one slice is loading while the other is multiplied.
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
  // The operands arrive in a ring of buffers in local memory; see nvidia_stage_ring.cl. Each lane
  // loads the next slice from there into registers before it multiplies the current one.
  DECLARE_RING(real2);
  lane_b += SLICES * LEFT_SLICE;
  Slice slices[2];
  wait_for_mbarrier(ring.filled, 0);
  LOAD_SLICE(slices[0], staged[0] + lane_a, staged[0] + lane_b);
  for (uint step = 0; step < steps; ++step) {
    refill_old_stage(&ring, step);
    UNROLL for (int s = 0; s < SLICES; ++s) {
      local const real2* from = staged[step % STAGES];
      if (s == SLICES - 1 && step + 1 < steps) {
        wait_for_mbarrier(ring.filled, step + 1);
        from = staged[(step + 1) % STAGES];
      }
      const int next = (s + 1) % SLICES;
      LOAD_SLICE(slices[next % 2], from + next * LEFT_SLICE + lane_a,
                 from + next * RIGHT_SLICE + lane_b);
      multiply_slice(sum, &slices[s % 2]);
    }
    release_stage(&ring, step);
  }
#endif

  Output out = MULTIPLY_OUTPUT;
  redirect_if_split(&out, whole_tiles, partials, partials_offset, tile_row, tile_col);
  store_fragments(&out, tile_row, tile_col, sum);
}
