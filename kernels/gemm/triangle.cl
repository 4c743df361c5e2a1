// Applies one small diagonal block of a triangle: multiplies by it, or solves with it by
// substitution. Nothing beyond the diagonal enters a result, so not even 0 * Inf can arise there.
// STAGE work-items serve one column. They take its rows in turn, and each sums up its own. A stage
// finishes one row of each, and then adds their terms to all later rows. The columns of a
// work-group share what it reads of the triangle.

#define STAGE 8
#define MAX_GROUP_COLUMNS 32
#define OWNED ((GRANULE + STAGE - 1) / STAGE)

typedef struct {
  // By column of the triangle, work-item and own row. The padding spreads them over the banks.
  real later[STAGE][STAGE][OWNED + 2 / PARTS][PARTS];
  real corners[2][STAGE][STAGE][PARTS];  // The squares on the diagonal, by column and row.
  real sums[STAGE][MAX_GROUP_COLUMNS][PARTS], known[STAGE][MAX_GROUP_COLUMNS][PARTS];
} Shared;

// In every layout a position is the sum of a part for the row and a part for the depth.
INLINE global const cell* left_row(global const cell* packed, long micro_panel_stride, uint row) {
  return packed + row * PARTS / TILE_M * micro_panel_stride +
         left_position(row * PARTS % TILE_M, 0);
}

INLINE real2 read_left(global const cell* row, int k) {
  row += left_position(0, k * PARTS);
  return (real2)(read_packed(row), PARTS == 2 ? read_packed(row + left_position(1, 0)) : 0);
}

INLINE real2 read_right(global const cell* col, int k) {
  col += right_position(0, k * PARTS);
  return (real2)(read_packed(col), PARTS == 2 ? read_packed(col + right_position(0, 1)) : 0);
}

// An upper triangle is a lower one read from its far corner. Steps past the end repeat the last.
#define ROW_AT(step) (lower ? min(step, rows - 1) : max(rows - 1 - (step), 0))

#define TRIANGLE_ARGUMENTS                                                                   \
  global const cell *left, long left_offset, long left_stride, global cell *right,           \
      long right_offset, long right_stride, int padded_depth, global stored *result,         \
      long result_offset, long row_stride, long col_stride, int rows, int cols, real2 alpha, \
      real2 beta, int lower
#define TRIANGLE_VALUES                                                                    \
  left, left_offset, left_stride, right, right_offset, right_stride, padded_depth, result, \
      result_offset, row_stride, col_stride, rows, cols, alpha, beta, lower

// So many work-items read the square of the stage that begins at step `first`.
INLINE void load_corner(global const cell* left, long left_stride, int rows, int lower, int first,
                        int reader, int readers, local Shared* shared) {
  ROLLED for (int i = reader; i < STAGE * STAGE; i += readers) {
    const int k = i / STAGE, row = i % STAGE;
    put_local(shared->corners[first / STAGE % 2][k][row],
              read_left(left_row(left, left_stride, ROW_AT(first + row)), ROW_AT(first + k)));
  }
}

// The same for the rows below that square.
INLINE void load_later(global const cell* left, long left_stride, int rows, int lower, int first,
                       int reader, int readers, local Shared* shared) {
  ROLLED for (int i = reader; i < rows - first - STAGE; i += readers) {
    global const cell* row = left_row(left, left_stride, ROW_AT(first + STAGE + i));
    real2 values[STAGE];
    UNROLL for (int k = 0; k < STAGE; ++k) values[k] = read_left(row, ROW_AT(first + k));
    UNROLL for (int k = 0; k < STAGE; ++k)
        put_local(shared->later[k][i % STAGE][i / STAGE], values[k]);
  }
}

INLINE void solve_corner(local const real (*corner)[STAGE][PARTS], int col, local Shared* shared) {
  real2 values[STAGE];
  UNROLL for (int i = 0; i < STAGE; ++i) values[i] = get_local(shared->sums[i][col]);
  // A complex division is too long to be compiled eight times, so the values turn round by one.
#if PARTS == 1
  UNROLL
#else
  ROLLED
#endif
  for (int k = 0; k < STAGE; ++k) {
    real2 factors[STAGE], solved = values[0];
    UNROLL for (int i = 0; i < STAGE; ++i) factors[i] = get_local(corner[k][(k + i) % STAGE]);
    if (factors[0].x != 1 || factors[0].y != 0) solved = divided(solved, factors[0]);
    UNROLL for (int i = 1; i < STAGE; ++i) values[i - 1] =
        k + i < STAGE ? plus_product(values[i], factors[i], -solved) : values[i];
    values[STAGE - 1] = solved;
  }
  UNROLL for (int i = 0; i < STAGE; ++i) put_local(shared->known[i][col], values[i]);
}

INLINE void apply_triangle(TRIANGLE_ARGUMENTS, const bool solves, local Shared* shared) {
  const int own_col = (int)get_local_id(0), item = (int)get_local_id(1);
  const int group_cols = (int)get_local_size(0), readers = STAGE / 2 * group_cols;
  const int col = min((int)get_global_id(0), cols - 1);
  const int own_rows = col == (int)get_global_id(0) ? rows : 0;  // The others only meet barriers.
  const bool reads_result = beta.x != 0 || beta.y != 0;
  left += left_offset;
  right += right_offset;
  result += (result_offset + col * col_stride) * PARTS;
  global const cell* column = right + col / TILE_N * right_stride + right_position(col % TILE_N, 0);
  real2 sums[OWNED];
  UNROLL for (int i = 0; i < OWNED; ++i) {
    const int step = item + i * STAGE;
    sums[i] = solves && reads_result && step < own_rows
                  ? read_element(result + ROW_AT(step) * row_stride * PARTS, 0)
                  : (real2)(0);
  }
  load_corner(left, left_stride, rows, lower, 0, item * group_cols + own_col, STAGE * group_cols,
              shared);
  UNROLL for (int i = 0; solves && i < OWNED; ++i) sums[i] = scaled(beta, sums[i]);

  ROLLED for (int first = 0; first < rows; first += STAGE) {
    const int own = first + item;
    local const real(*corner)[STAGE][PARTS] = shared->corners[first / STAGE % 2];
    if (solves) put_local(shared->sums[item][own_col], sums[0]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!solves) put_local(shared->known[item][own_col], read_right(column, ROW_AT(own)));
    // While one work-item of each column solves, those of other warps read ahead.
    if (item >= STAGE / 2) {
      const int reader = (item - STAGE / 2) * group_cols + own_col;
      load_later(left, left_stride, rows, lower, first, reader, readers, shared);
      load_corner(left, left_stride, rows, lower, first + STAGE, readers - 1 - reader, readers,
                  shared);
    }
    // Not an `else`: PoCL 5.0's compiler crashes on that, although all work-items reach each
    // barrier.
    if (solves && item == 0) solve_corner(corner, own_col, shared);
    barrier(CLK_LOCAL_MEM_FENCE);

    real2 value = solves ? get_local(shared->known[item][own_col]) : sums[0];
    // Registers cannot be indexed, so the next row moves to the front.
    UNROLL for (int i = 1; i < OWNED; ++i) sums[i - 1] = sums[i];
    ROLLED for (int k = 0; k < STAGE; ++k) {
      const real2 known = get_local(shared->known[k][own_col]);
      if (!solves && k < item) value = plus_product(value, get_local(corner[k][item]), known);
      if (!solves && k == item) value += scaled(get_local(corner[k][k]), known);
      UNROLL for (int i = 0; i + 1 < OWNED; ++i) {
        // Rows past the end are never stored. Skipping them in pairs allows vector loads.
        const bool is_needed = own + (i / 2 * 2 + 1) * STAGE < rows;
        sums[i] =
            plus_product(sums[i], is_needed ? get_local(shared->later[k][item][i]) : (real2)(0),
                         solves ? -known : known);
      }
    }
    if (own < own_rows) {
      global stored* at = result + ROW_AT(own) * row_stride * PARTS;
      if (solves) {
        write_right(right, right_stride, col, ROW_AT(own), value);
      } else {
        value = scaled(alpha, value);
        if (reads_result) value += scaled(beta, read_element(at, 0));
      }
      at[0] = (stored)value.x;
      if (PARTS == 2) at[1] = (stored)value.y;
    }
  }
  ROLLED for (int k = rows + item; solves && own_rows > 0 && k < padded_depth; k += STAGE) {
    write_right(right, right_stride, col, k, (real2)(0));
  }
}

// result = alpha * triangle * right + beta * result
NARROW kernel void triangle(TRIANGLE_ARGUMENTS) {
  local Shared shared __attribute__((aligned(16)));
  apply_triangle(TRIANGLE_VALUES, false, &shared);
}

// result = inverse(triangle) * beta * result, which is also written to `right`.
NARROW kernel void solve(TRIANGLE_ARGUMENTS) {
  local Shared shared __attribute__((aligned(16)));
  apply_triangle(TRIANGLE_VALUES, true, &shared);
}
