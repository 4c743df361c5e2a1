// The part that the kernels for resident matrices share: one work-group multiplies a tile of a
// matrix by a few vectors. The matrix is read once and as it lies, by rows or by columns, so these
// kernels run at the speed of the device's memory. thin_layout.hpp has the host's side of the
// constants.

#define MOST_ITEMS 256
// Each work-item sums this many rows, which share its loads from the vectors.
#define ITEM_ROWS 4
// The most vectors in one launch.
#define MOST_VECTORS 8
// The number of reals in the local array that add_up_lanes needs.
#define SCRATCH_REALS ((ITEM_ROWS + 1) * MOST_ITEMS * PARTS)

// The kernel arguments for a strided matrix, whose elements may have to be conjugated.
#define STRIDED_ARGUMENTS(qualifier, name) \
  global qualifier stored *name, long name##_offset, long name##_row_stride, long name##_col_stride, \
      int name##_rows, int name##_cols, int name##_conjugate
#define STRIDED(name)                                                                   \
  (Strided) {                                                                           \
    name + name##_offset * PARTS, name##_row_stride, name##_col_stride, name##_rows,    \
        name##_cols, name##_conjugate                                                   \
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

// Computes this work-item's share of a tile times the first `vectors` columns of `x`. The tile
// begins at `first_row`, and has the columns from `begin` up to `end`. With a `side` of 1 or -1,
// only the elements strictly below or above the diagonal count. The sum for row i and vector j goes
// to sums[j * ITEM_ROWS + i]. All loads of `steps` columns are issued together, to hide the
// memory's latency. `vectors` and `steps` must be constants, so that the sums stay in registers.
INLINE void multiply_tile(Strided a, Strided x, Lanes lanes, int first_row, int begin, int end,
                          int side, const int vectors, const int steps, real2* sums) {
  int row[ITEM_ROWS], own_begin[ITEM_ROWS], own_end[ITEM_ROWS];
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    // Lanes beyond the last row repeat it, and their sums are dropped later.
    row[i] = min(first_row + i * lanes.across_rows + lanes.row, a.rows - 1);
    own_begin[i] = side < 0 ? row[i] + 1 : 0;
    own_end[i] = side > 0 ? min(end, row[i]) : end;
  }
  UNROLL for (int i = 0; i < vectors * ITEM_ROWS; ++i) sums[i] = 0;
  ROLLED for (int first = begin + lanes.depth; first < end; first += steps * lanes.along_depth) {
    real2 values[8][ITEM_ROWS];
    UNROLL for (int step = 0; step < steps; ++step) {
      const int col = first + step * lanes.along_depth;
      UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
        values[step][i] =
            col >= own_begin[i] && col < own_end[i] ? element_of(a, row[i], col) : (real2)(0);
      }
    }
    UNROLL for (int step = 0; step < steps; ++step) {
      const int col = min(first + step * lanes.along_depth, end - 1);
      UNROLL for (int j = 0; j < vectors; ++j) {
        const real2 factor = element_of(x, col, min(j, x.cols - 1));
        UNROLL for (int i = 0; i < ITEM_ROWS; ++i)
          sums[j * ITEM_ROWS + i] = plus_product(sums[j * ITEM_ROWS + i], values[step][i], factor);
      }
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
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i)
    put_local(scratch + scratch_index(lanes, i * lanes.across_rows + lanes.row, lanes.depth),
              sums[i]);
}

INLINE real2 add_up_lanes(Lanes lanes, int row, local const real* scratch) {
  real2 total = 0;
  for (int lane = 0; lane < lanes.along_depth; ++lane)
    total += get_local(scratch + scratch_index(lanes, row, lane));
  return total;
}
