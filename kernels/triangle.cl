// Applies one small diagonal block of a triangle: multiplies by it, or solves with it by
// substitution. It reads no element beyond the diagonal, so not even 0 * Inf can arise there.
// A work-item serves one column, ROWS_AT_ONCE rows at a time.

#define ROWS_AT_ONCE 8

// In either layout a position is the sum of a part for the row and a part for the depth.
INLINE global const real* left_row(global const real* packed, long panel_stride, uint row) {
  return packed + row * PARTS / TILE_M * panel_stride + left_position(row * PARTS % TILE_M, 0);
}

INLINE real2 read_left(global const real* row, int k) {
  row += left_position(0, k * PARTS);
  return (real2)(row[0], PARTS == 2 ? row[left_position(1, 0)] : 0);
}

INLINE real2 read_right(global const real* col, int k) {
  col += right_position(0, k * PARTS);
  return (real2)(col[0], PARTS == 2 ? col[right_position(0, 1)] : 0);
}

INLINE real2 plus_product(real2 sum, real2 a, real2 b) {
  sum.x += a.x * b.x;
  if (PARTS == 2) {
    sum.x -= a.y * b.y;
    sum.y += a.x * b.y;
    sum.y += a.y * b.x;
  }
  return sum;
}

// Smith's method, which overflows only when the quotient does.
INLINE real2 divided(real2 value, real2 by) {
  if (PARTS == 1 || by.y == 0) return (real2)(value.x / by.x, PARTS == 2 ? value.y / by.x : 0);
  if (fabs(by.x) < fabs(by.y)) {
    value = (real2)(value.y, -value.x);
    by = (real2)(by.y, -by.x);
  }
  const real ratio = by.y / by.x;
  return (real2)(value.x + value.y * ratio, value.y - value.x * ratio) / (by.x + by.y * ratio);
}

// An upper triangle is a lower one read from its far corner. Steps past the end repeat the last.
#define ROW_AT(step) (lower ? min(step, rows - 1) : max(rows - 1 - (step), 0))

// Multiplying: result = alpha * triangle * right + beta * result, a chunk of rows a work-item.
// Solving: result = inverse(triangle) * beta * result, which is also written to `right`.
kernel void triangle(global const real* restrict left, long left_offset, long left_panel_stride,
                     global real* right, long right_offset, long right_panel_stride,
                     int padded_depth, global stored* restrict result, long result_offset,
                     long row_stride, long col_stride, int rows, int cols, real2 alpha, real2 beta,
                     int lower, int solve) {
  const int col = (int)get_global_id(0);
  if (col >= cols) return;
  left += left_offset;
  right += right_offset;
  result += (result_offset + col * col_stride) * PARTS;
  global const real* column =
      right + col / TILE_N * right_panel_stride + right_position(col % TILE_N, 0);
  const int begin = (int)get_global_id(1) * ROWS_AT_ONCE;
  const int end = solve ? rows : begin + 1;

  ROLLED for (int chunk = begin; chunk < end; chunk += ROWS_AT_ONCE) {
    real2 sums[ROWS_AT_ONCE], olds[ROWS_AT_ONCE];
    global const real* lines[ROWS_AT_ONCE];
    UNROLL for (int i = 0; i < ROWS_AT_ONCE; ++i) {
      const int row = ROW_AT(chunk + i);
      lines[i] = left_row(left, left_panel_stride, row);
      sums[i] = olds[i] = 0;
      if (beta.x != 0 || beta.y != 0) olds[i] = read_element(result + row * row_stride * PARTS, 0);
    }
    ROLLED for (int earlier = 0; earlier < chunk; earlier += ROWS_AT_ONCE) {
      const int first = lower ? earlier : rows - ROWS_AT_ONCE - earlier;
      UNROLL for (int j = 0; j < ROWS_AT_ONCE; ++j) {
        const real2 known = read_right(column, first + j);
        UNROLL for (int i = 0; i < ROWS_AT_ONCE; ++i) {
          sums[i] = plus_product(sums[i], read_left(lines[i], first + j), known);
        }
      }
    }
    // Each row in turn is finished at the front, and the others move up.
    ROLLED for (int step = chunk; step < min(rows, chunk + ROWS_AT_ONCE); ++step) {
      const int row = ROW_AT(step);
      real2 factors[ROWS_AT_ONCE];
      UNROLL for (int i = 0; i < ROWS_AT_ONCE; ++i) factors[i] = read_left(lines[i], row);
      real2 known, value = beta.x != 0 || beta.y != 0 ? scaled(beta, olds[0]) : olds[0];
      if (solve) {
        known = value = divided(value - sums[0], factors[0]);
        write_right(right, right_panel_stride, col, row, known);
      } else {
        known = read_right(column, row);
        value += scaled(alpha, sums[0] + scaled(factors[0], known));
      }
      result[row * row_stride * PARTS] = (stored)value.x;
      if (PARTS == 2) result[row * row_stride * PARTS + 1] = (stored)value.y;
      UNROLL for (int i = 1; i < ROWS_AT_ONCE; ++i) {
        sums[i - 1] = plus_product(sums[i], factors[i], known);
        olds[i - 1] = olds[i];
        lines[i - 1] = lines[i];
      }
    }
  }
  ROLLED for (int k = rows; solve && k < padded_depth; ++k) {
    write_right(right, right_panel_stride, col, k, (real2)(0));
  }
}
