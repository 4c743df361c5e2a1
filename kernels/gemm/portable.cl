// The multiply kernel in plain OpenCL C 1.2, for any device. A work-group computes a TILE_M x
// TILE_N tile of the result, and each work-item holds ITEM_M x ITEM_N of the tile's sums in
// registers.

// The work-items of a group form a GROUP_M x GROUP_N grid over the tile.
#define GROUP_M (TILE_M / ITEM_M)
#define GROUP_N (TILE_N / ITEM_N)
#define GROUP_ITEMS (GROUP_M * GROUP_N)
#define VECTORS_M (ITEM_M / VECTOR_WIDTH)
#define VECTORS_N (ITEM_N / VECTOR_WIDTH)
// The number of vectors that a work-group reads from each operand in one step of TILE_K depth
// indices.
#define LEFT_VECTORS (TILE_M * TILE_K / VECTOR_WIDTH)
#define RIGHT_VECTORS (TILE_N * TILE_K / VECTOR_WIDTH)

typedef PASTE(REAL, VECTOR_WIDTH) vector;
// Gives access to a vector's components by index, which OpenCL C 1.2 does not allow directly.
typedef union {
  vector whole;
  real part[VECTOR_WIDTH];
} Vector;

// ROW_OF(x) is the first row, within the tile, of a work-item's vector x of sums, and COL_OF(y) is
// its column y. Neighbouring work-items take neighbouring vectors, and not contiguous blocks of the
// tile, so that their loads from local memory have no bank conflicts.
#define ADJACENT_COLS (ITEM_N < VECTOR_WIDTH ? ITEM_N : VECTOR_WIDTH)
#define ROW_OF(x) (((x)*GROUP_M + item_row) * VECTOR_WIDTH)
#define COL_OF(y) (((y) / ADJACENT_COLS * GROUP_N + item_col) * ADJACENT_COLS + (y) % ADJACENT_COLS)

// The address space from which multiply_step reads: local memory if the operands are staged there.
#if STAGES == 0
#define OPERAND_SPACE global
#else
#define OPERAND_SPACE local
#endif

// Adds the products of one step, which is TILE_K depth indices, to this work-item's sums.
INLINE void multiply_step(vector sum[ITEM_N][VECTORS_M], OPERAND_SPACE const vector* left,
                          OPERAND_SPACE const vector* right, int item_row, int item_col) {
  UNROLL for (int k = 0; k < TILE_K; ++k) {
    vector a[VECTORS_M];
    UNROLL for (int x = 0; x < VECTORS_M; ++x) {
      a[x] = left[k * (TILE_M / VECTOR_WIDTH) + x * GROUP_M + item_row];
    }
#if STAGES == 0
    // Without staging in local memory, each element of the right operand is loaded as a scalar: a
    // processor with a cache can broadcast it to a vector straight from memory.
    UNROLL for (int y = 0; y < ITEM_N; ++y) {
      const real b = ((OPERAND_SPACE const real*)right)[k * TILE_N + COL_OF(y)];
      UNROLL for (int x = 0; x < VECTORS_M; ++x) sum[y][x] += a[x] * b;
    }
#else
    Vector b[VECTORS_N];
    UNROLL for (int y = 0; y < VECTORS_N; ++y) {
      b[y].whole = right[k * (TILE_N / VECTOR_WIDTH) + y * GROUP_N + item_col];
    }
    UNROLL for (int y = 0; y < ITEM_N; ++y) {
      UNROLL for (int x = 0; x < VECTORS_M; ++x) {
        sum[y][x] += a[x] * b[y / VECTOR_WIDTH].part[y % VECTOR_WIDTH];
      }
    }
#endif
  }
}

// A loop over this work-item's share of the `count` vectors that the work-group copies together. In
// the body, `n` counts the work-item's own vectors from 0, and `at` is the index among all `count`.
#define FOR_OWN_VECTORS(count)                                                                \
  UNROLL for (int n = 0, at = item; n < VECTORS_PER_ITEM(count); ++n, at += GROUP_ITEMS) /**/ \
      if ((count) % GROUP_ITEMS == 0 || at < (count))
#define VECTORS_PER_ITEM(count) (((count) + GROUP_ITEMS - 1) / GROUP_ITEMS)

#if COMPUTE_BITS == 64 && STAGES > 0
SUBGROUPS_OF_16
#endif
kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void multiply(MULTIPLY_ARGUMENTS) {
  const int item = (int)get_local_id(0);
  // Where the grid allows it, each 32 consecutive work-items (a warp) cover a patch of 8 x 4
  // positions, and not one long column. A patch that is closer to a square reads fewer operand
  // values.
#if GROUP_M % 8 == 0 && GROUP_N % 4 == 0
  const int item_row = item % 8 + item / 32 % (GROUP_M / 8) * 8;
  const int item_col = item / 8 % 4 + item / 32 / (GROUP_M / 8) * 4;
#else
  const int item_row = item % GROUP_M;
  const int item_col = item / GROUP_M;
#endif
  SELECT_TILE_AND_DEPTH();
  global const vector* a = (global const vector*)left;
  global const vector* b = (global const vector*)right;

  vector sum[ITEM_N][VECTORS_M];
  UNROLL for (int y = 0; y < ITEM_N; ++y) {
    UNROLL for (int x = 0; x < VECTORS_M; ++x) sum[y][x] = 0;
  }

#if STAGES == 0
  for (int step = 0; step < steps; ++step, a += LEFT_VECTORS, b += RIGHT_VECTORS) {
    multiply_step(sum, a, b, item_row, item_col);
  }
#else
  // Each step's operands go from global memory to registers (`next_a` and `next_b`), and from there
  // to one of the STAGES buffers in local memory, which the whole work-group reads.
  local vector staged_a[STAGES][LEFT_VECTORS];
  local vector staged_b[STAGES][RIGHT_VECTORS];
  vector next_a[VECTORS_PER_ITEM(LEFT_VECTORS)];
  vector next_b[VECTORS_PER_ITEM(RIGHT_VECTORS)];
  FOR_OWN_VECTORS(LEFT_VECTORS) next_a[n] = a[at];
  FOR_OWN_VECTORS(RIGHT_VECTORS) next_b[n] = b[at];
  for (int step = 0; step < steps; ++step) {
    const int stage = step & (STAGES - 1);
    FOR_OWN_VECTORS(LEFT_VECTORS) staged_a[stage][at] = next_a[n];
    FOR_OWN_VECTORS(RIGHT_VECTORS) staged_b[stage][at] = next_b[n];
    barrier(CLK_LOCAL_MEM_FENCE);
    // Prefetch the next step's operands into registers, so that the loads overlap this step's
    // arithmetic. The last step has no successor, and loads its own operands again.
    if (step + 1 < steps) {
      a += LEFT_VECTORS;
      b += RIGHT_VECTORS;
    }
    FOR_OWN_VECTORS(LEFT_VECTORS) next_a[n] = a[at];
    FOR_OWN_VECTORS(RIGHT_VECTORS) next_b[n] = b[at];
    multiply_step(sum, staged_a[stage], staged_b[stage], item_row, item_col);
#if STAGES == 1
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
  }
#endif

  Output out = MULTIPLY_OUTPUT;
  redirect_if_split(&out, whole_tiles, partials, partials_offset, tile_row, tile_col);
  // Write the sums one column at a time. Registers cannot be indexed by a loop variable, so each
  // pass writes column 0 of `sum`, and then shifts the other columns down by one.
  ROLLED for (int y = 0; y < ITEM_N; ++y) {
    UNROLL for (int x = 0; x < VECTORS_M; ++x) {
      Vector sums;
      sums.whole = sum[0][x];
      UNROLL for (int i = 0; i < VECTOR_WIDTH; i += 2) {
        store_pair(&out, tile_row * TILE_M + ROW_OF(x) + i, tile_col * TILE_N + COL_OF(y),
                   sums.part[i], sums.part[i + 1]);
      }
      UNROLL for (int next = 1; next < ITEM_N; ++next) sum[next - 1][x] = sum[next][x];
    }
  }
}
