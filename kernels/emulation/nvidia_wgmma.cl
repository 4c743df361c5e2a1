// The int8 multiply kernel by Hopper's wgmma instruction. Each group of four warps holds all 256
// rows of 64 columns of the tile. The matrix units read both operands directly from the ring of
// buffers in local memory; see gemm/nvidia_stage_ring.cl.

// Each lane holds 128 sums. In an `asm` statement, ALL_SUMS names them in the instruction's text,
// and SUM_OPERANDS binds them to the elements of the array `sums`.
#define ALL_SUMS                                                                 \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"                       \
  "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"             \
  "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"             \
  "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,"             \
  "%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,"             \
  "%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,"             \
  "%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111," \
  "%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define FOUR_SUMS(i) "+r"(sums[i]), "+r"(sums[i + 1]), "+r"(sums[i + 2]), "+r"(sums[i + 3])
#define SIXTEEN_SUMS(i) FOUR_SUMS(i), FOUR_SUMS(i + 4), FOUR_SUMS(i + 8), FOUR_SUMS(i + 12)
#define SUM_OPERANDS                                                                       \
  SIXTEEN_SUMS(0), SIXTEEN_SUMS(16), SIXTEEN_SUMS(32), SIXTEEN_SUMS(48), SIXTEEN_SUMS(64), \
      SIXTEEN_SUMS(80), SIXTEEN_SUMS(96), SIXTEEN_SUMS(112)

MULTIPLY_KERNEL {
  SELECT_TILE();
  DECLARE_RING(uint4);
  int sums[128] = {};
  ROLLED for (uint step = 0; step < steps; ++step) {
    wait_for_mbarrier(ring.filled, step);
    local const uint4 *of_rows = staged[step % STAGES],
                      *of_cols = of_rows + LEFT_STEP_BYTES / 16 + WARP / 4 * 64;
    asm volatile(FOR_SM_90A "wgmma.fence.sync.aligned;" ::: "memory");
    UNROLL for (int run = 0; run < TILE_K / 16; run += 2) {
      asm volatile(FOR_SM_90A "wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {" ALL_SUMS
                              "}, %128, %129, 1;"
                   : SUM_OPERANDS
                   : "l"(wgmma_descriptor(of_cols + run * TILE_N, TILE_N, 8)),
                     "l"(wgmma_descriptor(of_rows + run * TILE_M, TILE_M, 8)));
    }
    // Let this step's instructions run on in the background, and wait only for those of the
    // previous step, whose buffer can then be released.
    asm volatile(FOR_SM_90A "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::
                     : "memory");
    if (step > 0) release_stage(&ring, step - 1);
    refill_old_stage(&ring, step + 1);
  }
  asm volatile(FOR_SM_90A "wgmma.wait_group.sync.aligned 0;" : SUM_OPERANDS::"memory");
  UNROLL for (int i = 0; i < 4; ++i) STORE_SUMS(sums + 32 * i, 64 * i, 16 * WARP);
}
