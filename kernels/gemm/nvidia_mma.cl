// Code that the floating-point multiply kernels for NVIDIA's matrix units (tensor cores) share,
// written with inline PTX. A work-group computes a TILE_M x TILE_N tile of the result, and each
// warp holds ITEM_M x ITEM_N of it, as fragments of 16 x 8 sums.
//
// mma.sync gives one lane rows g and g + 8 of a fragment. Packing permutes the left operand so that
// those are rows 2g and 2g + 1 of the result, and so one lane has both parts of a complex element.

#define WARPS_M (TILE_M / ITEM_M)
#define WARPS (WARPS_M * (TILE_N / ITEM_N))
#define GROUP_ITEMS (32 * WARPS)
#define FRAGMENTS_M (ITEM_M / 16)
#define FRAGMENTS_N (ITEM_N / 8)

#define LANE ((int)get_local_id(0) % 32)
// Converts a pointer to local memory into the 32-bit shared-memory address that PTX instructions
// take.
#define SHARED_ADDRESS(pointer) ((uint)(size_t)(pointer))
// The first row and the first column of this warp's part of the tile.
#define WARP_ROW ((int)get_local_id(0) / 32 % WARPS_M * ITEM_M)
#define WARP_COL ((int)get_local_id(0) / 32 / WARPS_M * ITEM_N)

// Adds a 16 x 8 by 8 x 8 product in fp64 to one fragment, of which this lane holds the four sums
// `c`. `a_low` and `a_high` are the lane's left elements among depth indices 0 to 3 and 4 to 7.
INLINE void multiply_fragment(real c[4], real2 a_low, real2 a_high, real2 b) {
#if FRAGMENT_ROWS >= 16
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a_low.x), "d"(a_low.y), "d"(a_high.x), "d"(a_high.y), "d"(b.x), "d"(b.y));
#else
// Before Hopper, the only fp64 matrix instruction is 8 x 8 x 4, so a fragment takes four of them.
#define MMA_8X8X4(c0, c1, a, b)                                                       \
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};" \
      : "+d"(c0), "+d"(c1)                                                            \
      : "d"(a), "d"(b))
  MMA_8X8X4(c[0], c[1], a_low.x, b.x);
  MMA_8X8X4(c[2], c[3], a_low.y, b.x);
  MMA_8X8X4(c[0], c[1], a_high.x, b.y);
  MMA_8X8X4(c[2], c[3], a_high.y, b.y);
#endif
}

// The epilogue for mma.sync's fragments: writes alpha * sum + beta * result for this warp's part of
// the tile. The contents of `sum` are destroyed.
INLINE void store_fragments(const Output* out, int tile_row, int tile_col,
                            real sum[FRAGMENTS_M][FRAGMENTS_N][4]) {
  // Write one column of fragments at a time. Registers cannot be indexed by a loop variable, so
  // each pass writes column 0 of `sum`, and then shifts the other columns down by one.
  ROLLED for (int y = 0; y < FRAGMENTS_N; ++y) {
    const int row = tile_row * TILE_M + WARP_ROW + LANE / 4 * 2;
    const int col = tile_col * TILE_N + WARP_COL + y * 8 + LANE % 4 * 2;
    // Load all the old values before storing any. The compiler does not move a load ahead of a
    // store, so if they alternated, each load would wait out the memory's latency by itself.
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
