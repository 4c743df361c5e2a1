// The int8 product for forms in which a lane gets eight neighbours in a column from each
// instruction. A sub-group holds ITEM_M x ITEM_N of the tile, and reads its operands through the
// cache.

#define FRAGMENTS_M (ITEM_M / FRAGMENT_M)
#define FRAGMENTS_N (ITEM_N / FRAGMENT_N)

SUBGROUP_ATTRIBUTE MULTIPLY_KERNEL {
  TAKE_TILE();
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
  tile += (long)(own_col + lane % FRAGMENT_N) * rows + own_row + lane / FRAGMENT_N * 8;
  UNROLL for (int y = 0; y < FRAGMENTS_N; ++y) {
    UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) *
        (global uint2*)(tile + (long)y * FRAGMENT_N * rows + x * FRAGMENT_M) =
        (uint2)(FINISHED(sums[y][x].lo), FINISHED(sums[y][x].hi));
  }
}
