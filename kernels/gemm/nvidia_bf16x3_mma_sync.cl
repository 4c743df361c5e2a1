// The bf16x3 multiply kernel (see nvidia_bf16x3.cl) by the mma.sync instruction. Packing marks
// floats that are too large or too small to split into bfloat16 terms. A warp switches to the fp64
// matrix units at the first step in which its operands hold a marked value, and stays there.

// Returns the offset, in bfloat16 cells, of the high term of element (k, col) in a packed
// micro-panel of the right operand. The order is the one in which a warp's lanes hold fragments.
INLINE long right_position(uint col, uint k) {
  return (long)(k / 16) * (TILE_N / 16 * BLOCK_CELLS) + col / 16 * BLOCK_CELLS +
         (col % 8 * 4 + k / 4 % 4) * 8 + col / 8 % 2 * 4 + k % 4;
}

INLINE Block right_block(local const uint4* stage, int slab, int y) {
  return load_block(stage, (SLABS * TILE_M + slab * TILE_N) / 16 + WARP_COL / 16 + y);
}

// Whether this warp's operands for one step hold any float that packing has flagged with MARK, as
// unfit for bfloat16 arithmetic. All lanes of the warp get the same answer.
INLINE bool warp_has_marked_value(local const uint4* stage) {
  uint4 lows = 0;
  UNROLL for (int slab = 0; slab < SLABS; ++slab) {
    UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) lows |= left_block(stage, slab, x).term[LOW];
    UNROLL for (int y = 0; y < BLOCKS_N; ++y) lows |= right_block(stage, slab, y).term[LOW];
  }
  uint lanes;
  asm volatile(
      "{ .reg .pred marked;\n"
      "setp.ne.u32 marked, %1, 0;\n"
      "vote.sync.ballot.b32 %0, marked, 0xffffffff; }"
      : "=r"(lanes)
      : "r"((lows.x | lows.y | lows.z | lows.w) & (MARK << 16 | MARK)));
  return lanes != 0;
}

// Multiplies one bfloat16 term (HIGH, MIDDLE or LOW) of the left operand by one term of the right
// operand, over a slab of 16 depth indices. Adds the products to row `x` of the warp's fragments.
INLINE void add_products(float sum[FRAGMENTS_N][4], local const uint4* stage, int slab, int x,
                         int left_term, int right_term) {
  const uint4 a = left_block(stage, slab, x).term[left_term];
  UNROLL for (int y = 0; y < FRAGMENTS_N; ++y) {
    const uint4 both = right_block(stage, slab, y / 2).term[right_term];
    const uint2 b = y % 2 == 0 ? both.lo : both.hi;
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sum[y][0]), "+f"(sum[y][1]), "+f"(sum[y][2]), "+f"(sum[y][3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  }
}

// A loop over all sums of a lane: number `i` of the four in fragment (x, y).
#define FOR_EACH_SUM                                                                        \
  UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) UNROLL for (int y = 0; y < FRAGMENTS_N; ++y) \
      UNROLL for (int i = 0; i < 4; ++i)

// Adds the six products of bfloat16 terms for one step. The product of the two high terms is added
// to `large` outside the matrix units, which round towards zero. The other five go to `small`.
INLINE void multiply_bf16x3(float large[FRAGMENTS_M][FRAGMENTS_N][4],
                            float small[FRAGMENTS_M][FRAGMENTS_N][4], local const uint4* stage) {
#define ADD_SMALL(left_term, right_term)       \
  UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) \
      add_products(small[x], stage, slab, x, left_term, right_term)
  UNROLL for (int slab = 0; slab < SLABS; ++slab) {
    ADD_SMALL(LOW, HIGH);
    ADD_SMALL(HIGH, LOW);
    ADD_SMALL(MIDDLE, MIDDLE);
    ADD_SMALL(MIDDLE, HIGH);
    ADD_SMALL(HIGH, MIDDLE);
  }
  UNROLL for (int x = 0; x < FRAGMENTS_M; ++x) {
    float leading[FRAGMENTS_N][4] = {};
    UNROLL for (int slab = 0; slab < SLABS; ++slab)
        add_products(leading, stage, slab, x, HIGH, HIGH);
    UNROLL for (int i = 0; i < 4 * FRAGMENTS_N; ++i) large[x][i / 4][i % 4] +=
        leading[i / 4][i % 4];
  }
}

// Multiplies on the bfloat16 units, step by step, until the warp's operands hold a value that
// packing has marked as unfit for them. Stores the sums so far in `sum`. Returns the first step
// that remains to be done, which is the number of steps if no value was marked.
INLINE uint multiply_while_unmarked(real sum[FRAGMENTS_M][FRAGMENTS_N][4], const Ring* ring,
                                    local const uint4* staged) {
  float large[FRAGMENTS_M][FRAGMENTS_N][4] = {}, small[FRAGMENTS_M][FRAGMENTS_N][4] = {};
  uint step = 0;
  ROLLED for (; step < ring->steps; ++step) {
    wait_for_mbarrier(ring->filled, step);
    local const uint4* stage = staged + step % STAGES * (STAGE_BYTES / 16);
    if (warp_has_marked_value(stage)) break;
    multiply_bf16x3(large, small, stage);
    release_stage(ring, step);
    refill_old_stage(ring, step + 1);
    if ((step + 1) % STEPS_FOR_SMALL_SUMS == 0) {
      FOR_EACH_SUM {
        large[x][y][i] += small[x][y][i];
        small[x][y][i] = 0;
      }
    }
  }
  FOR_EACH_SUM sum[x][y][i] = large[x][y][i] + small[x][y][i];
  return step;
}

kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void multiply(MULTIPLY_ARGUMENTS) {
  SELECT_TILE_AND_DEPTH();
  // A sum of fewer than MIN_BF16X3_DEPTH terms could be less accurate in bf16x3 than in fp32, so it
  // is computed entirely in fp64.
  const bool is_deep = steps >= MIN_BF16X3_DEPTH / TILE_K;
  DECLARE_RING(uint4);
  real sum[FRAGMENTS_M][FRAGMENTS_N][4] = {};
  multiply_in_fp64(sum, &ring, staged[0],
                   is_deep ? multiply_while_unmarked(sum, &ring, staged[0]) : 0);

  Output out = MULTIPLY_OUTPUT;
  redirect_if_split(&out, whole_tiles, partials, partials_offset, tile_row, tile_col);
  store_fragments(&out, tile_row, tile_col, sum);
}
