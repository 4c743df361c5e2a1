// The bf16x3 multiply: single precision on NVIDIA's bfloat16 matrix units. Packing splits each
// float into a high, a middle and a low bfloat16 term (see pack/cells.cl), and the kernel adds up
// the six largest of the nine products of terms. Where that would be less accurate than fp32, the
// kernel multiplies the same packed operands on the fp64 matrix units instead.
//
// This file has the code that nvidia_bf16x3_mma_sync.cl and nvidia_bf16x3_wgmma.cl share.

// One step of TILE_K depth indices consists of slabs of 16 depth indices. A block is 16 rows of a
// slab of the left operand, which is one fragment for mma.sync, or 16 columns of a slab of the
// right operand, which is two fragments. A block holds the three bfloat16 terms one after another,
// each as 16 bytes for each lane of a warp.
#define SLABS (TILE_K / 16)
#define BLOCK_CELLS (CELLS * TERM_STRIDE)
#define BLOCKS_N (FRAGMENTS_N / 2)

// Returns the offset, in bfloat16 cells, of the high term of element (row, k) in a packed
// micro-panel of the left operand. The order is the one in which a warp's lanes hold a fragment.
INLINE long left_position(uint row, uint k) {
  return (long)(k / 16) * (TILE_M / 16 * BLOCK_CELLS) + row / 16 * BLOCK_CELLS +
         (row / 2 % 8 * 4 + k / 4 % 4) * 8 + k / 2 % 2 * 4 + row % 2 * 2 + k % 2;
}

// One lane's part of a 16 x 16 block of an operand: eight bfloat16 numbers for each of the three
// terms.
typedef struct {
  uint4 term[CELLS];
} Block;

// Loads this lane's part of block `index` of a stage, which is a buffer in local memory with one
// step of both operands. All blocks of the left operand come before those of the right one.
INLINE Block load_block(local const uint4* stage, int index) {
  Block block;
  UNROLL for (int i = 0; i < CELLS; ++i) block.term[i] = stage[(index * CELLS + i) * 32 + LANE];
  return block;
}
// Loads this lane's part of the warp's block `x` of 16 rows of the left operand, in the given slab.
INLINE Block left_block(local const uint4* stage, int slab, int x) {
  return load_block(stage, slab * (TILE_M / 16) + WARP_ROW / 16 + x);
}
// Loads this lane's part of the warp's block `y` of 16 columns of the right operand. The mma.sync
// and wgmma kernels each define this function, since they pack the right operand in different
// orders.
INLINE Block right_block(local const uint4* stage, int slab, int y);

// The matrix units round their sums towards zero, so errors build up in a long sum. The products of
// two high terms therefore start from zero in every step, and ordinary fp32 additions collect them.
// The other five products are at least 256 times smaller, so they may accumulate in the matrix
// units for 256 slabs of depth. This constant is that length in steps.
#define STEPS_FOR_SMALL_SUMS (256 / SLABS)

// Rebuilds four of a lane's eight floats from their bfloat16 terms, and converts them to doubles.
// `is_upper` selects those in the upper 16 bits of the block's words, and not in the lower 16.
INLINE double4 as_doubles(Block block, int is_upper) {
  uint4 p[CELLS];
  UNROLL for (int i = 0; i < CELLS; ++i) p[i] =
      is_upper ? block.term[i] & 0xffff0000 : block.term[i] << 16;
#define FROM_TERMS(word) float_from_terms(p[HIGH].word, p[MIDDLE].word, p[LOW].word)
  return (double4)(FROM_TERMS(x), FROM_TERMS(y), FROM_TERMS(z), FROM_TERMS(w));
}

// Adds the products of one slab, which is 16 depth indices, to the warp's sums on the fp64 matrix
// units.
INLINE void multiply_slab_in_fp64(real sum[FRAGMENTS_M][FRAGMENTS_N][4], local const uint4* stage,
                                  int slab) {
  UNROLL for (int is_upper = 0; is_upper < 2; ++is_upper) {
    double4 b[BLOCKS_N];
    UNROLL for (int y = 0; y < BLOCKS_N; ++y) b[y] =
        as_doubles(right_block(stage, slab, y), is_upper);
    UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) {
      const double4 a = as_doubles(left_block(stage, slab, x), is_upper);
      UNROLL for (int y = 0; y < FRAGMENTS_N; ++y)
          multiply_fragment(sum[x][y], a.lo, a.hi, y % 2 == 0 ? b[y / 2].lo : b[y / 2].hi);
    }
  }
}

// The fallback of the bf16x3 multiply: adds the products of all steps from `first` on to `sum`, on
// the fp64 matrix units, which hold every float exactly.
INLINE void multiply_in_fp64(real sum[FRAGMENTS_M][FRAGMENTS_N][4], const Ring* ring,
                             local const uint4* staged, uint first) {
  ROLLED for (uint step = first; step < ring->steps; ++step) {
    wait_for_mbarrier(ring->filled, step);
    ROLLED for (int slab = 0; slab < SLABS; ++slab)
        multiply_slab_in_fp64(sum, staged + step % STAGES * (STAGE_BYTES / 16), slab);
    release_stage(ring, step);
    refill_old_stage(ring, step + 1);
  }
}
