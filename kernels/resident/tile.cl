// The part that the kernels for resident matrices share: one work-group multiplies a tile of a
// matrix by a few vectors. The matrix is read once and as it lies, by rows or by columns, so these
// kernels run at the speed of the device's memory. thin_layout.hpp has the host's side of the
// constants.

#define MOST_ITEMS 256
// Each work-item sums this many rows, which share its loads from the vectors.
#define ITEM_ROWS 4
// The most vectors in one launch.
#define MOST_VECTORS 8
// The most columns that a work-item loads at once.
#define MOST_STEPS 8
// The number of reals in the local array that add_up_lanes needs.
#define SCRATCH_REALS ((ITEM_ROWS + 1) * MOST_ITEMS * PARTS)

// The kernel arguments for a strided matrix, whose elements may have to be conjugated.
#define STRIDED_ARGUMENTS(qualifier, name)                                   \
  global qualifier stored *name, long name##_offset, long name##_row_stride, \
      long name##_col_stride, int name##_rows, int name##_cols, int name##_conjugate
#define STRIDED(name)                                                                            \
  (Strided) {                                                                                    \
    name + name##_offset *PARTS, name##_row_stride, name##_col_stride, name##_rows, name##_cols, \
        name##_conjugate                                                                         \
  }

typedef struct {
  global const stored* first;
  long row_stride, col_stride;
  int rows, cols, conjugate;
} Strided;

INLINE global const stored* address_in(Strided matrix, int row, int col) {
  return matrix.first + (row * matrix.row_stride + col * matrix.col_stride) * PARTS;
}

INLINE real2 element_of(Strided matrix, int row, int col) {
  return read_element(address_in(matrix, row, col), PARTS == 2 && matrix.conjugate);
}

// A work-group is a grid of lanes: `across_rows` of them take different rows of the tile, and
// `along_depth` take different columns. `row` and `depth` are this work-item's place in that grid.
typedef struct {
  int across_rows, along_depth, row, depth;
} Lanes;

// Arranges the work-items so that neighbours read neighbouring elements of the matrix.
INLINE Lanes lanes_for(Strided matrix, int across_rows) {
  const int along_depth = (int)get_local_size(0) / across_rows;
  return abs(matrix.row_stride) <= abs(matrix.col_stride)
             ? (Lanes){across_rows, along_depth, ITEM % across_rows, ITEM / across_rows}
             : (Lanes){across_rows, along_depth, ITEM / along_depth, ITEM % along_depth};
}

// A work-item's position in its ITEM_ROWS rows of the matrix, and in the vectors. Moving pointers
// is much cheaper than computing each address from 64-bit strides.
typedef struct {
  global const stored *rows[ITEM_ROWS], *x;
  int col;
} Cursor;

// Adds the terms of the work-item's next `steps` columns to `sums`, and moves the cursor past them.
// All loads are issued before the arithmetic, to hide the memory's latency. With `is_masked`, row i
// has only the columns from begins[i] up to ends[i].
INLINE void add_columns(Strided a, Strided x, Lanes lanes, const int vectors, const int steps,
                        const bool is_masked, const int* begins, const int* ends, Cursor* at,
                        real2* sums) {
  const long a_step = lanes.along_depth * a.col_stride * PARTS;
  const long x_step = lanes.along_depth * x.row_stride * PARTS;
  real2 values[MOST_STEPS][ITEM_ROWS], factors[MOST_STEPS][MOST_VECTORS];
  UNROLL for (int step = 0; step < steps; ++step) {
    UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
      const bool is_stored = !is_masked || (at->col >= begins[i] && at->col < ends[i]);
      values[step][i] =
          is_stored ? read_element(at->rows[i], PARTS == 2 && a.conjugate) : (real2)(0);
      at->rows[i] += a_step;
    }
    UNROLL for (int j = 0; j < vectors; ++j) {
      // Where there are fewer vectors, the last is repeated.
      factors[step][j] = read_element(at->x + min(j, x.cols - 1) * x.col_stride * PARTS,
                                      PARTS == 2 && x.conjugate);
    }
    at->x += x_step;
    at->col += lanes.along_depth;
  }
  // The fence orders nothing that matters. Without it, NVIDIA's assembler saves registers by
  // delaying loads until the earlier ones have been used.
  if (!is_masked) mem_fence(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int step = 0; step < steps; ++step) {
    UNROLL for (int j = 0; j < vectors; ++j) {
      UNROLL for (int i = 0; i < ITEM_ROWS; ++i) sums[j * ITEM_ROWS + i] =
          plus_product(sums[j * ITEM_ROWS + i], values[step][i], factors[step][j]);
    }
  }
}

// Computes this work-item's share of a tile times the first `vectors` columns of `x`. The tile
// begins at `first_row`, and has the columns from `begin` up to `end`. With a `side` of 1 or -1,
// only the elements strictly below or above the diagonal count. The sum for row i and vector j goes
// to sums[j * ITEM_ROWS + i]. `vectors` and `wanted_steps` must be constants, so that the sums stay
// in registers.
INLINE void multiply_tile(Strided a, Strided x, Lanes lanes, int first_row, int begin, int end,
                          int side, const int vectors, const int wanted_steps, real2* sums) {
#ifdef __NV_CL_C_VERSION
  const int steps = wanted_steps;
#else
  // Intel's CPU runtime gives wrong sums for several complex columns at once. One column of complex
  // numbers already keeps twice as many bytes in flight as a real one.
  const int steps = PARTS == 2 ? 1 : wanted_steps;
#endif
  Cursor at;
  at.col = begin + lanes.depth;
  at.x = address_in(x, at.col, 0);
  int begins[ITEM_ROWS], ends[ITEM_ROWS];
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    // Lanes beyond the last row repeat it, and their sums are dropped later.
    const int row = min(first_row + i * lanes.across_rows + lanes.row, a.rows - 1);
    at.rows[i] = address_in(a, row, at.col);
    begins[i] = side < 0 ? row + 1 : 0;
    ends[i] = side > 0 ? min(end, row) : end;
  }
  UNROLL for (int i = 0; i < vectors * ITEM_ROWS; ++i) sums[i] = 0;
  // Only the columns near the diagonal and at the end need a mask. The last row begins last, and
  // the first row ends first.
  ROLLED while (at.col < end) {
    const bool is_whole =
        at.col >= begins[ITEM_ROWS - 1] && at.col + (steps - 1) * lanes.along_depth < ends[0];
    if (is_whole) {
      add_columns(a, x, lanes, vectors, steps, false, begins, ends, &at, sums);
    } else {
      add_columns(a, x, lanes, vectors, 1, true, begins, ends, &at, sums);
    }
  }
}

// Where in the scratch array one lane's sum for a row of the tile lies. The padding of one element
// avoids bank conflicts.
INLINE int scratch_index(Lanes lanes, int row, int depth_lane) {
  return (depth_lane * (ITEM_ROWS * lanes.across_rows + 1) + row) * PARTS;
}

// Stores this work-item's ITEM_ROWS sums for one vector. After a barrier, add_up_lanes returns the
// total of any row of the tile.
INLINE void share_sums(Lanes lanes, const real2* sums, local real* scratch) {
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) put_local(
      scratch + scratch_index(lanes, i * lanes.across_rows + lanes.row, lanes.depth), sums[i]);
}

INLINE real2 add_up_lanes(Lanes lanes, int row, local const real* scratch) {
  real2 total = 0;
  for (int lane = 0; lane < lanes.along_depth; ++lane)
    total += get_local(scratch + scratch_index(lanes, row, lane));
  return total;
}
