// Applies one small diagonal block of a triangle: multiplies by it, or solves with it by
// substitution. It reads no element beyond the diagonal, so not even 0 * Inf can arise there.
// A work-item serves one column, ROWS_AT_ONCE rows at a time.

#define ROWS_AT_ONCE 8

INLINE real2 read_left(global const real* packed, long panel_stride, int row, int k) {
  global const real* panel = packed + row * PARTS / TILE_M * panel_stride;
  const int at = row * PARTS % TILE_M;
  real2 value;
  value.x = panel[left_position(at, k * PARTS)];
  value.y = PARTS == 2 ? panel[left_position(at + 1, 2 * k)] : 0;
  return value;
}

INLINE real2 read_right(global const real* packed, long panel_stride, int col, int k) {
  global const real* panel = packed + col / TILE_N * panel_stride;
  real2 value;
  value.x = panel[right_position(col % TILE_N, k * PARTS)];
  value.y = PARTS == 2 ? panel[right_position(col % TILE_N, 2 * k + 1)] : 0;
  return value;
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
  const int begin = (int)get_global_id(1) * ROWS_AT_ONCE;
  const int end = solve ? rows : begin + 1;

  for (int chunk = begin; chunk < end; chunk += ROWS_AT_ONCE) {
    real2 sums[ROWS_AT_ONCE], olds[ROWS_AT_ONCE];
    UNROLL for (int i = 0; i < ROWS_AT_ONCE; ++i) {
      sums[i] = olds[i] = 0;
      if ((beta.x != 0 || beta.y != 0) && chunk + i < rows) {
        olds[i] = scaled(beta, read_element(result + ROW_AT(chunk + i) * row_stride * PARTS, 0));
      }
    }
    for (int earlier = 0; earlier < chunk; earlier += ROWS_AT_ONCE) {
      real2 known[ROWS_AT_ONCE];
      UNROLL for (int j = 0; j < ROWS_AT_ONCE; ++j) {
        known[j] = read_right(right, right_panel_stride, col, ROW_AT(earlier + j));
      }
      UNROLL for (int j = 0; j < ROWS_AT_ONCE; ++j) {
        UNROLL for (int i = 0; i < ROWS_AT_ONCE; ++i) {
          const real2 a =
              read_left(left, left_panel_stride, ROW_AT(chunk + i), ROW_AT(earlier + j));
          sums[i] = plus_product(sums[i], a, known[j]);
        }
      }
    }
    UNROLL for (int j = 0; j < ROWS_AT_ONCE; ++j) {
      if (chunk + j < rows) {
        const int row = ROW_AT(chunk + j);
        const real2 pivot = read_left(left, left_panel_stride, row, row);
        real2 known, value;
        if (solve) {
          known = value = divided(olds[j] - sums[j], pivot);
          write_right(right, right_panel_stride, col, row, known);
        } else {
          known = read_right(right, right_panel_stride, col, row);
          value = olds[j] + scaled(alpha, sums[j] + scaled(pivot, known));
        }
        result[row * row_stride * PARTS] = (stored)value.x;
        if (PARTS == 2) result[row * row_stride * PARTS + 1] = (stored)value.y;
        UNROLL for (int i = j + 1; i < ROWS_AT_ONCE; ++i) {
          const real2 a = read_left(left, left_panel_stride, ROW_AT(chunk + i), row);
          sums[i] = plus_product(sums[i], a, known);
        }
      }
    }
  }
  for (int k = rows; solve && k < padded_depth; ++k) {
    write_right(right, right_panel_stride, col, k, (real2)(0));
  }
}
