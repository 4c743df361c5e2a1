// The int8 multiply kernel by NVIDIA's mma.sync instruction, for sm_80 and later. Each warp holds
// 64 x 64 of the tile. The operands pass through STAGES buffers in local memory, each of which
// holds one step of TILE_K depth indices.

// The size of one step of the left operand, and of both operands, in runs. A run is 16 bytes: 16
// consecutive depth indices of one row or column.
#define LEFT_RUNS (TILE_M * TILE_K / 16)
#define STAGE_RUNS (LEFT_RUNS + TILE_N * TILE_K / 16)

// The whole work-group calls this function to start an asynchronous copy of `count` runs of 16
// bytes from global to local memory.
INLINE void copy_runs(local uint4* to, global const char* from, const int count) {
  UNROLL for (int i = 0; i < count; i += GROUP_ITEMS) {
    const int run = i + (int)get_local_id(0);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(SHARED_ADDRESS(to + run)),
                 "l"(from + 16 * run)
                 : "memory");
  }
}

// Starts copying one step of both operands into its buffer in local memory. A step past the end
// still commits an empty group of copies, because cp.async.wait_group waits by counting groups.
#define FILL_STAGE(step)                                                                 \
  if ((step) < steps) {                                                                  \
    copy_runs(staged[(step) % STAGES], left + (long)(step)*TILE_K * TILE_M, LEFT_RUNS);  \
    copy_runs(staged[(step) % STAGES] + LEFT_RUNS, right + (long)(step)*TILE_K * TILE_N, \
              STAGE_RUNS - LEFT_RUNS);                                                   \
  }                                                                                      \
  asm volatile("cp.async.commit_group;")

// Loads four matrices of 8 lines by 16 bytes from local memory with ldmatrix. Each lane gives the
// address of one line, and receives one 32-bit word from each of the four matrices.
INLINE uint4 load_fragments(local const uint4* run) {
  uint a, b, c, d;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
               : "r"(SHARED_ADDRESS(run)));
  return (uint4)(a, b, c, d);
}

// Adds the product of 16 columns of the right operand and 8 rows of the left one, over 32 depth
// indices, to this lane's four sums.
INLINE void multiply_fragment(int* sums, uint4 cols, uint2 rows) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(cols.x), "r"(cols.y), "r"(cols.z), "r"(cols.w), "r"(rows.x), "r"(rows.y));
}

MULTIPLY_KERNEL {
  local uint4 staged[STAGES][STAGE_RUNS] __attribute__((aligned(128)));
  SELECT_TILE();
  const int warp_row = WARP / 2 * 64, warp_col = WARP % 2 * 64;
  // The offsets within a stage buffer, in 16-byte runs, of the lines that this lane names to
  // ldmatrix.
  const int own_left = LANE / 8 % 2 * TILE_M + warp_row + LANE / 16 * 8 + LANE % 8;
  const int own_right = LEFT_RUNS + LANE / 16 * TILE_N + warp_col + LANE % 16;
  int sums[4][32] = {};
  UNROLL for (int step = 0; step < STAGES - 1; ++step) { FILL_STAGE(step); }
  ROLLED for (uint step = 0; step < steps; ++step) {
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
    local const uint4* stage = staged[step % STAGES];
    UNROLL for (int run = 0; run < TILE_K / 16; run += 2) {
      uint4 of_cols[4], of_rows[4];
      UNROLL for (int i = 0; i < 4; ++i) {
        of_cols[i] = load_fragments(stage + own_right + run * TILE_N + 16 * i);
        of_rows[i] = load_fragments(stage + own_left + run * TILE_M + 16 * i);
      }
      if (run == 0) {
        FILL_STAGE(step + STAGES - 1);
      }
      UNROLL for (int i = 0; i < 32; ++i)
          multiply_fragment(sums[i / 8] + i % 8 * 4, of_cols[i / 8],
                            i % 2 == 0 ? of_rows[i % 8 / 2].lo : of_rows[i % 8 / 2].hi);
    }
  }
  UNROLL for (int i = 0; i < 4; ++i) STORE_SUMS(sums[i], warp_row, warp_col + 16 * i);
}
