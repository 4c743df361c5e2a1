// Single precision on NVIDIA's bfloat16 matrix units, as the six products of terms that matter.
// Where that would be less accurate than fp32, the same micro-panels go to the fp64 units.

// A step is slabs of 16 depth indices, and a block is 16 rows of a slab: each term in turn, as 16
// bytes a lane. On the left those are one fragment. Each of the two forms that follow this file has
// its own order on the right, and gives two fragments from there.
#define SLABS (TILE_K / 16)
#define BLOCK_CELLS (CELLS * TERM_STRIDE)
#define BLOCKS_N (FRAGMENTS_N / 2)

INLINE long left_position(uint row, uint k) {
  return (long)(k / 16) * (TILE_M / 16 * BLOCK_CELLS) + row / 16 * BLOCK_CELLS +
         (row / 2 % 8 * 4 + k / 4 % 4) * 8 + k / 2 % 2 * 4 + row % 2 * 2 + k % 2;
}

typedef struct {
  uint4 term[CELLS];
} Block;

// The left blocks of a stage come first.
INLINE Block load_block(local const uint4* stage, int index) {
  Block block;
  UNROLL for (int i = 0; i < CELLS; ++i) block.term[i] = stage[(index * CELLS + i) * 32 + LANE];
  return block;
}
INLINE Block left_block(local const uint4* stage, int slab, int x) {
  return load_block(stage, slab * (TILE_M / 16) + WARP_ROW / 16 + x);
}
INLINE Block right_block(local const uint4* stage, int slab, int y);

// The units round towards zero. So the leading products start afresh in each step and are added up
// outside them. The others are 256 times smaller, and may stay for as many slabs.
#define STEPS_FOR_SMALL_SUMS (256 / SLABS)

// The values in the lower or the upper halves of a block's words.
INLINE double4 widened(Block block, int is_upper) {
  uint4 p[CELLS];
  UNROLL for (int i = 0; i < CELLS; ++i) p[i] =
      is_upper ? block.term[i] & 0xffff0000 : block.term[i] << 16;
#define JOINED(word) joined(p[HIGH].word, p[MIDDLE].word, p[LOW].word)
  return (double4)(JOINED(x), JOINED(y), JOINED(z), JOINED(w));
}

INLINE void multiply_widened(real sum[FRAGMENTS_M][FRAGMENTS_N][4], local const uint4* stage,
                             int slab) {
  UNROLL for (int is_upper = 0; is_upper < 2; ++is_upper) {
    double4 b[BLOCKS_N];
    UNROLL for (int y = 0; y < BLOCKS_N; ++y) b[y] = widened(right_block(stage, slab, y), is_upper);
    UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) {
      const double4 a = widened(left_block(stage, slab, x), is_upper);
      UNROLL for (int y = 0; y < FRAGMENTS_N; ++y)
          multiply_fragment(sum[x][y], a.lo, a.hi, y % 2 == 0 ? b[y / 2].lo : b[y / 2].hi);
    }
  }
}

// Adds the steps from `first` on in fp64.
INLINE void multiply_in_fp64(real sum[FRAGMENTS_M][FRAGMENTS_N][4], const Ring* ring,
                             local const uint4* staged, uint first) {
  ROLLED for (uint step = first; step < ring->steps; ++step) {
    wait_at(ring->filled, step);
    ROLLED for (int slab = 0; slab < SLABS; ++slab)
        multiply_widened(sum, staged + step % STAGES * (STAGE_BYTES / 16), slab);
    leave_stage(ring, step);
    begin_step(ring, step + 1);
  }
}
