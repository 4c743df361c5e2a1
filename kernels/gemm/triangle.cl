// Applies one small diagonal block of a triangle: multiplies by it, or solves with it by
// substitution. Nothing beyond the diagonal enters a result, so not even 0 * Inf can arise there.
// COLUMN_ITEMS work-items serve one column. They take its rows in turn, and each sums up its own.

#define COLUMN_ITEMS 16
#define MAX_GROUP_COLUMNS 8
#define OWNED ((GRANULE + COLUMN_ITEMS - 1) / COLUMN_ITEMS)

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

// A solve passes each new value to the others through `passed`.
INLINE void apply_triangle(TRIANGLE_ARGUMENTS, const bool solves, local real2* passed) {
  const int item = (int)get_local_id(0);
  const int col = min((int)get_global_id(1), cols - 1);
  const int own_rows = col == (int)get_global_id(1) ? rows : 0;  // The others only meet barriers.
  const bool reads_result = beta.x != 0 || beta.y != 0;
  right += right_offset;
  result += (result_offset + col * col_stride) * PARTS;
  global const cell* column = right + col / TILE_N * right_stride + right_position(col % TILE_N, 0);
  real2 sums[OWNED];
  global const cell* lines[OWNED];
  UNROLL for (int i = 0; i < OWNED; ++i) {
    const int row = ROW_AT(item + i * COLUMN_ITEMS);
    lines[i] = left_row(left + left_offset, left_stride, row);
    sums[i] = 0;
    if (solves && reads_result && item + i * COLUMN_ITEMS < own_rows) {
      sums[i] = scaled(beta, read_element(result + row * row_stride * PARTS, 0));
    }
  }

  ROLLED for (int first = 0; first < rows; first += COLUMN_ITEMS) {
    const int own = first + item;
    real2 value = 0;
    ROLLED for (int step = first; step < min(rows, first + COLUMN_ITEMS); ++step) {
      real2 factors[OWNED], known;
      UNROLL for (int i = 0; i < OWNED; ++i) {
        factors[i] =
            first + i * COLUMN_ITEMS < rows ? read_left(lines[i], ROW_AT(step)) : (real2)(0);
      }
      if (solves) {
        if (own == step) passed[step & 1] = value = divided(sums[0], factors[0]);
        barrier(CLK_LOCAL_MEM_FENCE);
        known = -passed[step & 1];
      } else {
        known = read_right(column, ROW_AT(step));
        if (own == step) value = sums[0] + scaled(factors[0], known);
      }
      UNROLL for (int i = 0; i < OWNED; ++i) sums[i] = plus_product(sums[i], factors[i], known);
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
    // Registers cannot be indexed, so the next row moves to the front.
    UNROLL for (int i = 1; i < OWNED; ++i) {
      sums[i - 1] = sums[i];
      lines[i - 1] = lines[i];
    }
  }
  ROLLED for (int k = rows + item; solves && own_rows > 0 && k < padded_depth; k += COLUMN_ITEMS) {
    write_right(right, right_stride, col, k, (real2)(0));
  }
}

// result = alpha * triangle * right + beta * result
kernel void triangle(TRIANGLE_ARGUMENTS) { apply_triangle(TRIANGLE_VALUES, false, 0); }

// result = inverse(triangle) * beta * result, which is also written to `right`.
kernel void solve(TRIANGLE_ARGUMENTS) {
  local real2 passed[MAX_GROUP_COLUMNS][2];
  apply_triangle(TRIANGLE_VALUES, true, passed[get_local_id(1)]);
}
