// The int8 multiply kernel for AMD, Intel and the portable form, in all of which one fragment
// product gives each lane eight consecutive rows of one column. A sub-group holds ITEM_M x ITEM_N
// of the tile, and reads its operands straight from global memory, through the cache. The fragment
// types, their loads and PLUS_PRODUCT come from amd_wmma.cl, intel_dpas.cl or portable.cl.

#define FRAGMENTS_M (ITEM_M / FRAGMENT_M)
#define FRAGMENTS_N (ITEM_N / FRAGMENT_N)

SUBGROUP_ATTRIBUTE MULTIPLY_KERNEL {
  SELECT_TILE();
  const int lane = (int)get_local_id(0) % SUBGROUP, subgroup = (int)get_local_id(0) / SUBGROUP;
  const int own_row = subgroup % (TILE_M / ITEM_M) * ITEM_M,
            own_col = subgroup / (TILE_M / ITEM_M) * ITEM_N;
  left += own_row * RUN_K;
  right += own_col * RUN_K;
  int8 sums[FRAGMENTS_N][FRAGMENTS_M] = {};
  ROLLED for (int k = 0; k < steps * TILE_K;
              k += RUN_K, left += TILE_M * RUN_K, right += TILE_N * RUN_K) {
    RightFragment of_cols[FRAGMENTS_N];
    UNROLL for (int y = 0; y < FRAGMENTS_N; ++y) of_cols[y] =
        load_right(right + y * FRAGMENT_N * RUN_K, lane);
    UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) {
      const LeftFragment of_rows = load_left(left + x * FRAGMENT_M * RUN_K, lane);
      UNROLL for (int y = 0; y < FRAGMENTS_N; ++y) sums[y][x] =
          PLUS_PRODUCT(sums[y][x], of_rows, of_cols[y]);
    }
  }
  // Reduce each fragment's eight sums to eight bytes, and store them in the column-major result.
  tile += (long)(own_col + lane % FRAGMENT_N) * rows + own_row + lane / FRAGMENT_N * 8;
  UNROLL for (int y = 0; y < FRAGMENTS_N; ++y) {
    UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) *
        (global uint2*)(tile + (long)y * FRAGMENT_N * rows + x * FRAGMENT_M) =
        (uint2)(RESULT_BYTES(sums[y][x].lo), RESULT_BYTES(sums[y][x].hi));
  }
}
