// The multiply on the fp64 matrix units of AMD's CDNA 2 and later. A wave of 64 lanes holds ITEM_M
// x ITEM_N of the tile as 16 x 16 fragments, and reads its operands through the cache.
//
// Lane l has depth index l / 16 of line l % 16 of each operand, and gets the instruction's rows
// l / 16 + 4 i of column l % 16. Those stand for four of our rows that are neighbours.

#define WAVES_M (TILE_M / ITEM_M)
#define GROUP_ITEMS (64 * WAVES_M * (TILE_N / ITEM_N))
#define FRAGMENTS_M (ITEM_M / 16)
#define FRAGMENTS_N (ITEM_N / 16)

kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void multiply(MULTIPLY_ARGUMENTS) {
  const int lane = (int)get_local_id(0) % 64, wave = (int)get_local_id(0) / 64;
  const int wave_row = wave % WAVES_M * ITEM_M, own_col = wave / WAVES_M * ITEM_N + lane % 16;
  TAKE_SHARE();
  left += left_position(wave_row + lane % 4 * 4 + lane / 4 % 4, lane / 16);
  right += right_position(own_col, lane / 16);
  double4 sum[FRAGMENTS_N][FRAGMENTS_M] = {};
  for (int k = 0; k < steps * TILE_K; k += 4, left += 4 * TILE_M, right += 4 * TILE_N) {
    UNROLL for (int y = 0; y < FRAGMENTS_N; ++y) {
      UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) sum[y][x] =
          __builtin_amdgcn_mfma_f64_16x16x4f64(left[16 * x], right[16 * y], sum[y][x], 0, 0, 0);
    }
  }

  Output out = MULTIPLY_OUTPUT;
  divert_if_partial(&out, whole_tiles, partials, partials_offset, tile_row, tile_col);
  // Registers cannot be indexed, so each column of fragments in turn moves to the front.
  ROLLED for (int y = 0; y < FRAGMENTS_N; ++y) {
    UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) {
      const int row = tile_row * TILE_M + wave_row + 16 * x + lane / 16 * 4,
                col = tile_col * TILE_N + own_col + 16 * y;
      store_pair(&out, row, col, sum[0][x].x, sum[0][x].y);
      store_pair(&out, row + 2, col, sum[0][x].z, sum[0][x].w);
      UNROLL for (int next = 1; next < FRAGMENTS_N; ++next) sum[next - 1][x] = sum[next][x];
    }
  }
}
