// The products of terms by wgmma. A warp has 16 rows of the tile in registers, and the units read
// all columns from the stage. A marked value turns sums into NaN, and the tile is then made again
// in fp64.

// A step is two slabs. A block on the right is 8 columns of both, and each term four cores.
INLINE long right_position(uint col, uint k) {
  return (long)(k / 32) * (TILE_N / 8 * BLOCK_CELLS) + col / 8 * BLOCK_CELLS + k / 16 % 2 * 128 +
         k / 2 % 2 * 64 + col % 8 * 8 + k / 4 % 4 * 2 + k % 2;
}

INLINE local const uint4* right_cores(local const uint4* stage, int slab, int block, int term) {
  return stage + LEFT_STEP_BYTES / 16 + (block * CELLS + term) * 32 + slab * 16;
}

// Each lane names one line of a core, and gets a word of each core.
INLINE Block right_block(local const uint4* stage, int slab, int y) {
  Block block;
  UNROLL for (int i = 0; i < CELLS; ++i) {
    uint a, b, c, d;
    asm volatile(
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
        : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
        : "r"(SHARED(right_cores(stage, slab, WARP_COL / 8 + 2 * y + LANE / 16, i) + LANE % 16)));
    block.term[i] = (uint4)(a, b, c, d);
  }
  return block;
}

#define WARP ((int)get_local_id(0) / 32)
#define SUMS (TILE_N / 2)
#define ALL_SUMS                                                     \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"           \
  "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31," \
  "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47," \
  "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define FOUR_SUMS(s, i) "+f"(s[i]), "+f"(s[i + 1]), "+f"(s[i + 2]), "+f"(s[i + 3])
#define SIXTEEN_SUMS(s, i) \
  FOUR_SUMS(s, i), FOUR_SUMS(s, i + 4), FOUR_SUMS(s, i + 8), FOUR_SUMS(s, i + 12)
#define SUM_OPERANDS(s) \
  SIXTEEN_SUMS(s, 0), SIXTEEN_SUMS(s, 16), SIXTEEN_SUMS(s, 32), SIXTEEN_SUMS(s, 48)

// `keeps` is "1" to add to the sums, and "0" to replace them.
#define PRODUCT(sums, keeps, slab, left_term, right_term)                                    \
  asm volatile(FOR_SM_90A "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {" ALL_SUMS \
                          "}, {%64,%65,%66,%67}, %68, " keeps ", 1, 1, 0;"                   \
               : SUM_OPERANDS(sums)                                                          \
               : "r"(rows[slab].term[left_term].x), "r"(rows[slab].term[left_term].y),       \
                 "r"(rows[slab].term[left_term].z), "r"(rows[slab].term[left_term].w),       \
                 "l"(descriptor_of(right_cores(stage, slab, 0, right_term), 8, CELLS * 32)))

INLINE void multiply_bf16x3(float large[SUMS], const Ring* ring, local const uint4* staged) {
  float small[SUMS] = {}, leading[SUMS] = {};
  ROLLED for (uint step = 0; step < ring->steps; ++step) {
    wait_at(ring->filled, step);
    local const uint4* stage = staged + step % STAGES * (STAGE_BYTES / 16);
    const Block rows[SLABS] = {load_block(stage, WARP), load_block(stage, TILE_M / 16 + WARP)};
    asm volatile(FOR_SM_90A "wgmma.fence.sync.aligned;" ::: "memory");
    PRODUCT(leading, "0", 0, HIGH, HIGH);
    PRODUCT(leading, "1", 1, HIGH, HIGH);
    asm volatile(FOR_SM_90A "wgmma.commit_group.sync.aligned;" ::: "memory");
    UNROLL for (int slab = 0; slab < SLABS; ++slab) {
      PRODUCT(small, "1", slab, LOW, HIGH);
      PRODUCT(small, "1", slab, HIGH, LOW);
      PRODUCT(small, "1", slab, MIDDLE, MIDDLE);
      PRODUCT(small, "1", slab, MIDDLE, HIGH);
      PRODUCT(small, "1", slab, HIGH, MIDDLE);
    }
    asm volatile(FOR_SM_90A "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;"
                 : SUM_OPERANDS(leading)::"memory");
    UNROLL for (int i = 0; i < SUMS; ++i) large[i] += leading[i];
    asm volatile(FOR_SM_90A "wgmma.wait_group.sync.aligned 0;" : SUM_OPERANDS(small)::"memory");
    leave_stage(ring, step);
    begin_step(ring, step + 1);
    if ((step + 1) % STEPS_FOR_SMALL_SUMS != 0 && step + 1 < ring->steps) continue;
    UNROLL for (int i = 0; i < SUMS; ++i) {
      large[i] += small[i];
      small[i] = 0;
    }
  }
}

// As store_fragments does, 32 columns at a time.
INLINE void store_rows(const Output* out, int tile_row, int tile_col, float sums[SUMS]) {
  const int row = tile_row * TILE_M + WARP * 16 + LANE / 4 * 2;
  ROLLED for (int first = 0; first < TILE_N; first += 32) {
    const int col = tile_col * TILE_N + first + LANE % 4 * 2;
    real2 old[8];
    UNROLL for (int i = 0; i < 8; ++i) old[i] = load_pair(out, row, col + i / 2 * 8 + i % 2);
    UNROLL for (int i = 0; i < 8; ++i)
        finish_pair(out, row, col + i / 2 * 8 + i % 2,
                    (real2)(sums[i / 2 * 4 + i % 2], sums[i / 2 * 4 + i % 2 + 2]), old[i]);
    UNROLL for (int i = 16; i < SUMS; ++i) sums[i - 16] = sums[i];
  }
}

kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void multiply(MULTIPLY_ARGUMENTS) {
  local int has_nan;
  TAKE_SHARE();
  if (get_local_id(0) == 0) has_nan = 0;
  OPEN_RING(uint4);
  Output out = MULTIPLY_OUTPUT;
  divert_if_partial(&out, whole_tiles, partials, partials_offset, tile_row, tile_col);
  if (steps >= MIN_BF16X3_DEPTH / TILE_K) {
    float sums[SUMS] = {};
    multiply_bf16x3(sums, &ring, staged[0]);
    bool is_finite = true;
    UNROLL for (int i = 0; i < SUMS; ++i) is_finite &= fabs(sums[i]) < INFINITY;
    if (!is_finite) has_nan = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!has_nan) {
      store_rows(&out, tile_row, tile_col, sums);
      return;
    }
    if (get_local_id(0) == 0) restart_ring(&ring);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  real sum[FRAGMENTS_M][FRAGMENTS_N][4] = {};
  multiply_in_fp64(sum, &ring, staged[0], 0);
  store_fragments(&out, tile_row, tile_col, sum);
}
