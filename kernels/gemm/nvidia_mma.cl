// What the multiplies on NVIDIA's matrix units share, through inline PTX. A work-group makes a
// TILE_M x TILE_N tile, and each warp holds ITEM_M x ITEM_N of it as 16 x 8 fragments. An
// instruction's rows g and g + 8 stand for our rows 2g and 2g + 1, which gives one lane both parts
// of a complex result.

#define WARPS_M (TILE_M / ITEM_M)
#define WARPS (WARPS_M * (TILE_N / ITEM_N))
#define GROUP_ITEMS (32 * WARPS)
#define FRAGMENTS_M (ITEM_M / 16)
#define FRAGMENTS_N (ITEM_N / 8)

#define LANE ((int)get_local_id(0) % 32)
#define SHARED(pointer) ((uint)(size_t)(pointer))
#define WARP_ROW ((int)get_local_id(0) / 32 % WARPS_M * ITEM_M)
#define WARP_COL ((int)get_local_id(0) / 32 / WARPS_M * ITEM_N)

// Eight depth indices, in fp64.
INLINE void multiply_fragment(real c[4], real2 a_low, real2 a_high, real2 b) {
#if FRAGMENT_ROWS >= 16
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

INLINE void store_fragments(const Output* out, int tile_row, int tile_col,
                            real sum[FRAGMENTS_M][FRAGMENTS_N][4]) {
  // Registers cannot be indexed, so each column of fragments in turn moves to the front.
  ROLLED for (int y = 0; y < FRAGMENTS_N; ++y) {
    const int row = tile_row * TILE_M + WARP_ROW + LANE / 4 * 2;
    const int col = tile_col * TILE_N + WARP_COL + y * 8 + LANE % 4 * 2;
    // A compiler moves no load ahead of a store, and each would wait for memory by itself.
    real2 old[FRAGMENTS_M][2];
    UNROLL for (int i = 0; i < 2 * FRAGMENTS_M; ++i) old[i / 2][i % 2] =
        load_pair(out, row + i / 2 * 16, col + i % 2);
    UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) {
      UNROLL for (int i = 0; i < 2; ++i) finish_pair(
          out, row + x * 16, col + i, (real2)(sum[x][0][i], sum[x][0][i + 2]), old[x][i]);
      UNROLL for (int i = 4; i < 4 * FRAGMENTS_N; ++i) sum[x][i / 4 - 1][i % 4] =
          sum[x][i / 4][i % 4];
    }
  }
}
