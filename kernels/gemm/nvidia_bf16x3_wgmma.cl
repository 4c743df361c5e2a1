// The bf16x3 multiply kernel (see nvidia_bf16x3.cl) by Hopper's wgmma instruction. Each warp holds
// 16 rows of the left operand and of the tile in registers, and the matrix units read the right
// operand directly from local memory. A float that packing has marked as unfit for bfloat16 has a
// NaN as its low term. That turns sums into NaN, and the work-group then computes its tile again in
// fp64.

// Returns the offset, in bfloat16 cells, of the high term of element (k, col) in a packed
// micro-panel of the right operand. One step is 32 depth indices, in two slabs of 16. Each 8
// columns of a step lie together, with each of their three terms as four of wgmma's core matrices
// (8 columns by 16 bytes).
INLINE long right_position(uint col, uint k) {
  return (long)(k / 32) * (TILE_N / 8 * BLOCK_CELLS) + col / 8 * BLOCK_CELLS + k / 16 % 2 * 128 +
         k / 2 % 2 * 64 + col % 8 * 8 + k / 4 % 4 * 2 + k % 2;
}

// Returns the address, in a step's buffer in local memory, of the right operand's two core matrices
// for one bfloat16 term of one slab of depth. `block` counts groups of 8 columns.
INLINE local const uint4* right_core_matrices(local const uint4* stage, int slab, int block,
                                              int term) {
  return stage + LEFT_STEP_BYTES / 16 + (block * CELLS + term) * 32 + slab * 16;
}

// Loads 16 columns of the right operand into registers, for the fp64 fallback. With ldmatrix, each
// lane gives the address of one 16-byte line, and receives one word from each of four core
// matrices.
INLINE Block right_block(local const uint4* stage, int slab, int y) {
  Block block;
  UNROLL for (int i = 0; i < CELLS; ++i) {
    uint a, b, c, d;
    asm volatile(
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
        : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
        : "r"(SHARED_ADDRESS(right_core_matrices(stage, slab, WARP_COL / 8 + 2 * y + LANE / 16, i) +
                             LANE % 16)));
    block.term[i] = (uint4)(a, b, c, d);
  }
  return block;
}

#define WARP ((int)get_local_id(0) / 32)
// The number of sums that each lane holds. In an `asm` statement, ALL_SUMS names them in the
// instruction's text, and SUM_OPERANDS binds them to the elements of an array.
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

// Issues one asynchronous wgmma, which multiplies one bfloat16 term of the left operand by one of
// the right operand, over a slab of 16 depth indices. `accumulates` is the string "1" to add the
// product to `sums`, or "0" to overwrite them.
#define PRODUCT(sums, accumulates, slab, left_term, right_term)                     \
  asm volatile(                                                                     \
      FOR_SM_90A "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {" ALL_SUMS \
                 "}, {%64,%65,%66,%67}, %68, " accumulates ", 1, 1, 0;"             \
      : SUM_OPERANDS(sums)                                                          \
      : "r"(rows[slab].term[left_term].x), "r"(rows[slab].term[left_term].y),       \
        "r"(rows[slab].term[left_term].z), "r"(rows[slab].term[left_term].w),       \
        "l"(wgmma_descriptor(right_core_matrices(stage, slab, 0, right_term), 8, CELLS * 32)))

// Computes this lane's sums over the whole depth into `large`. The matrix units round towards zero,
// so `leading`, the product of the high terms, starts from zero in each step and is added outside
// them. The five smaller products accumulate in `small` for up to STEPS_FOR_SMALL_SUMS steps.
INLINE void multiply_bf16x3(float large[SUMS], const Ring* ring, local const uint4* staged) {
  float small[SUMS] = {}, leading[SUMS] = {};
  ROLLED for (uint step = 0; step < ring->steps; ++step) {
    wait_for_mbarrier(ring->filled, step);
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
    release_stage(ring, step);
    refill_old_stage(ring, step + 1);
    if ((step + 1) % STEPS_FOR_SMALL_SUMS != 0 && step + 1 < ring->steps) continue;
    UNROLL for (int i = 0; i < SUMS; ++i) {
      large[i] += small[i];
      small[i] = 0;
    }
  }
}

// The epilogue for wgmma's sums: writes alpha * sums + beta * result for the warp's 16 rows of the
// tile. Each pass loads the old values of 32 columns before it stores any, and then shifts `sums`
// down, since registers cannot be indexed by a loop variable.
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
  SELECT_TILE_AND_DEPTH();
  if (get_local_id(0) == 0) has_nan = 0;
  DECLARE_RING(uint4);
  Output out = MULTIPLY_OUTPUT;
  redirect_if_split(&out, whole_tiles, partials, partials_offset, tile_row, tile_col);
  // Try bf16x3 if the sum is deep enough for it to be as accurate as fp32. If any sum of the tile
  // is then not finite, load the operands again from the start, and fall through to fp64.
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
