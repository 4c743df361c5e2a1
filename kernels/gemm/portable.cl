// The multiply in plain OpenCL C 1.2. A work-group makes a TILE_M x TILE_N tile, and each work-item
// holds ITEM_M x ITEM_N of it in registers.

#define GROUP_M (TILE_M / ITEM_M)
#define GROUP_N (TILE_N / ITEM_N)
#define GROUP_ITEMS (GROUP_M * GROUP_N)
#define VECTORS_M (ITEM_M / VECTOR_WIDTH)
#define VECTORS_N (ITEM_N / VECTOR_WIDTH)
#define LEFT_VECTORS (TILE_M * TILE_K / VECTOR_WIDTH)
#define RIGHT_VECTORS (TILE_N * TILE_K / VECTOR_WIDTH)

typedef PASTE(REAL, VECTOR_WIDTH) vector;
typedef union {
  vector whole;
  real part[VECTOR_WIDTH];
} Vector;

// Neighbouring work-items take neighbouring vectors, which keeps loads free of bank conflicts.
#define RUN_N (ITEM_N < VECTOR_WIDTH ? ITEM_N : VECTOR_WIDTH)
#define ROW_OF(x) (((x)*GROUP_M + item_row) * VECTOR_WIDTH)
#define COL_OF(y) (((y) / RUN_N * GROUP_N + item_col) * RUN_N + (y) % RUN_N)

#if STAGES == 0
#define SPACE global
#else
#define SPACE local
#endif

INLINE void multiply_step(vector sum[ITEM_N][VECTORS_M], SPACE const vector* left,
                          SPACE const vector* right, int item_row, int item_col) {
  UNROLL for (int k = 0; k < TILE_K; ++k) {
    vector a[VECTORS_M];
    UNROLL for (int x = 0; x < VECTORS_M; ++x) {
      a[x] = left[k * (TILE_M / VECTOR_WIDTH) + x * GROUP_M + item_row];
    }
#if STAGES == 0
    // A processor with a cache broadcasts straight from memory.
    UNROLL for (int y = 0; y < ITEM_N; ++y) {
      const real b = ((SPACE const real*)right)[k * TILE_N + COL_OF(y)];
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

// Visits this work-item's share of `count` vectors: `n` numbers them, `at` is their position.
#define FOR_SHARE(count)                                                           \
  UNROLL for (int n = 0, at = item; n < SHARE(count); ++n, at += GROUP_ITEMS) /**/ \
      if ((count) % GROUP_ITEMS == 0 || at < (count))
#define SHARE(count) (((count) + GROUP_ITEMS - 1) / GROUP_ITEMS)

#if COMPUTE_BITS == 64 && STAGES > 0
NARROW
#endif
kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void multiply(MULTIPLY_ARGUMENTS) {
  const int item = (int)get_local_id(0);
  // Runs of 32 work-items cover 8 x 4 positions where they can: a squarer patch reads less.
#if GROUP_M % 8 == 0 && GROUP_N % 4 == 0
  const int item_row = item % 8 + item / 32 % (GROUP_M / 8) * 8;
  const int item_col = item / 8 % 4 + item / 32 / (GROUP_M / 8) * 4;
#else
  const int item_row = item % GROUP_M;
  const int item_col = item / GROUP_M;
#endif
  TAKE_SHARE();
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
  local vector staged_a[STAGES][LEFT_VECTORS];
  local vector staged_b[STAGES][RIGHT_VECTORS];
  vector next_a[SHARE(LEFT_VECTORS)];
  vector next_b[SHARE(RIGHT_VECTORS)];
  FOR_SHARE(LEFT_VECTORS) next_a[n] = a[at];
  FOR_SHARE(RIGHT_VECTORS) next_b[n] = b[at];
  for (int step = 0; step < steps; ++step) {
    const int stage = step & (STAGES - 1);
    FOR_SHARE(LEFT_VECTORS) staged_a[stage][at] = next_a[n];
    FOR_SHARE(RIGHT_VECTORS) staged_b[stage][at] = next_b[n];
    barrier(CLK_LOCAL_MEM_FENCE);
    // The next step's loads fly during this step's arithmetic. The last step loads itself again.
    if (step + 1 < steps) {
      a += LEFT_VECTORS;
      b += RIGHT_VECTORS;
    }
    FOR_SHARE(LEFT_VECTORS) next_a[n] = a[at];
    FOR_SHARE(RIGHT_VECTORS) next_b[n] = b[at];
    multiply_step(sum, staged_a[stage], staged_b[stage], item_row, item_col);
#if STAGES == 1
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
  }
#endif

  Output out = MULTIPLY_OUTPUT;
  divert_if_partial(&out, whole_tiles, partials, partials_offset, tile_row, tile_col);
  // Registers cannot be indexed, so each column in turn moves to the front.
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
