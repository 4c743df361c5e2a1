// The multiply kernel for the fp64 matrix units (MFMA) of AMD's CDNA 2 and later. A wave of 64
// lanes holds ITEM_M x ITEM_N of the work-group's tile, as fragments of 16 x 16 sums. It reads its
// operands straight from global memory, through the cache.
//
// In one MFMA instruction, lane l supplies depth index l / 16 of row l % 16 of the left operand,
// and of column l % 16 of the right one. It receives rows l / 16 + 4 i, for i = 0 to 3, of column l
// % 16. The kernel permutes the left operand's rows so that those four are consecutive rows of the
// result.

#define WAVES_M (TILE_M / ITEM_M)
#define GROUP_ITEMS (64 * WAVES_M * (TILE_N / ITEM_N))
#define FRAGMENTS_M (ITEM_M / 16)
#define FRAGMENTS_N (ITEM_N / 16)

kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void multiply(MULTIPLY_ARGUMENTS) {
  const int lane = (int)get_local_id(0) % 64, wave = (int)get_local_id(0) / 64;
  const int wave_row = wave % WAVES_M * ITEM_M, own_col = wave / WAVES_M * ITEM_N + lane % 16;
  SELECT_TILE_AND_DEPTH();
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
  redirect_if_split(&out, whole_tiles, partials, partials_offset, tile_row, tile_col);
  // Write one column of fragments at a time. Registers cannot be indexed by a loop variable, so
  // each pass writes column 0 of `sum`, and then shifts the other columns down by one.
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
