// The kernels by which the host checks a matrix that stays on the device, without downloading it:
// products with random probe vectors, and checksums of columns.

// The kernel arguments for a strided matrix. The last three say which triangle is stored, if only
// one is; see triangle_side in numbers.cl.
#define MATRIX_ARGUMENTS                                                                     \
  global const stored *a, long offset, long row_stride, long col_stride, int rows, int cols, \
      int structure, int lower, long diagonal

// The number of work-items that share the sum of one row in the `gemv` kernel.
#define ROW_ITEMS (ITEMS / GEMV_ROWS)

// Multiplies a matrix by the two random probe vectors in the first two columns of `from`, and
// writes the products to `to`, or adds them if `adds` is set. The third column of `from` holds a
// magnitude for each row of the probes. The third column of `to` receives an estimate of the 2-norm
// of the terms in each row's sum, from which the host knows how large an error rounding can
// explain. A work-group computes GEMV_ROWS rows.
GROUP_KERNEL gemv(MATRIX_ARGUMENTS, int conjugate, global const stored* from, long from_offset,
                  long from_ld, global stored* to, long to_offset, long to_ld, int adds) {
  local real2 sums[ITEMS];
  from += from_offset * PARTS;
  to += to_offset * PARTS;
  // Lay the work-items out so that neighbours read neighbouring elements, whichever stride is
  // smaller. `own_line` is this work-item's row within the group, and `part_index` its first
  // column.
  const bool by_columns = abs(row_stride) < abs(col_stride);
  const int own_line = by_columns ? ITEM % GEMV_ROWS : ITEM / ROW_ITEMS;
  const int part_index = by_columns ? ITEM / GEMV_ROWS : ITEM % ROW_ITEMS;
  const int first_row = (int)get_group_id(0) * GEMV_ROWS, row = first_row + own_line;
  CompensatedSum first = EMPTY_SUM, second = EMPTY_SUM;
  // x is the sum of the terms' magnitudes, and y is the largest of them.
  real2 sizes = 0;
  for (int col = part_index; row < rows && col < cols; col += ROW_ITEMS) {
    if (col % (PLAIN_TERMS * ROW_ITEMS) == part_index) {
      finish_run(&first);
      finish_run(&second);
    }
    // Skip the implied zeros of a triangular matrix, since zero times an infinite probe would be
    // NaN.
    if (structure > HERMITIAN && triangle_side(structure, lower, diagonal, row, col) < 0) continue;
    const real2 value = read_shaped(a + offset * PARTS, row_stride, col_stride, structure, lower,
                                    diagonal, conjugate, row, col);
    first.run = plus_product(first.run, value, read_element(from + (long)col * PARTS, 0));
    second.run = plus_product(second.run, value, read_element(from + (from_ld + col) * PARTS, 0));
    const real size = abs1(value) * from[(2 * from_ld + col) * PARTS];
    sizes = (real2)(sizes.x + size, fmax(sizes.y, size));
  }
  finish_run(&first);
  finish_run(&second);
  // Combine the work-items' partial results for each row, one column of the output at a time.
  ROLLED for (int vector = 0; vector < 3; ++vector) {
    sums[part_index * GEMV_ROWS + own_line] = vector == 0   ? first.value
                                              : vector == 1 ? second.value
                                                            : sizes;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ITEM < GEMV_ROWS && first_row + ITEM < rows) {
      real2 all = 0;
      for (int i = 0; i < ROW_ITEMS; ++i) {
        const real2 part = sums[i * GEMV_ROWS + ITEM];
        all = (real2)(all.x + part.x, vector < 2 ? all.y + part.y : fmax(all.y, part.y));
      }
      // sqrt(sum * maximum) of the magnitudes is a close upper bound on their 2-norm, and needs no
      // squares, which could overflow.
      if (vector == 2) all = (real2)(sqrt(all.x) * sqrt(all.y), 0);
      global stored* at = to + (vector * to_ld + first_row + ITEM) * PARTS;
      const real2 earlier = adds ? read_element(at, 0) : (real2)(0);
      put(at, vector < 2 ? all + earlier : (real2)(hypot(all.x, earlier.x), 0));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// Hashes the stored elements of each column into a 32-bit checksum, which goes into the first word
// of that column's element of `to`. The host computes the same hash of the downloaded column, in
// offload/verify/vector_sums.cpp, and compares the two. A work-group takes LEAF columns.
GROUP_KERNEL checksum(MATRIX_ARGUMENTS, int salt, global stored* to, long to_offset) {
  local uint sums[ITEMS];
  const int words = PARTS * STORED_BITS / 32;
  const bool by_rows = abs(col_stride) < abs(row_stride);
  const int own_line = by_rows ? ITEM % LEAF : TEAM;
  const int part_index = by_rows ? ITEM / LEAF : TEAM_ITEM;
  const int first_col = (int)get_group_id(0) * LEAF, col = first_col + own_line;
  uint sum = 0;
  for (int row = part_index; col < cols && row < rows; row += TEAM_ITEMS) {
    if (triangle_side(structure, lower, diagonal, row, col) <
        (structure == UNIT_TRIANGULAR ? 1 : 0))
      continue;
    global const uint* element =
        (global const uint*)a + (offset + row * row_stride + col * col_stride) * words;
    UNROLL for (int i = 0; i < words; ++i) {
      const uint key = (uint)salt + ((uint)row * words + i) * 0x9e3779b9u, word = element[i] ^ key;
      sum += (word ^ word >> 15) * (key | 1);
    }
  }
  sums[own_line * TEAM_ITEMS + part_index] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ITEM >= LEAF || first_col + ITEM >= cols) return;
  sum = 0;
  for (int i = 0; i < TEAM_ITEMS; ++i) sum += sums[ITEM * TEAM_ITEMS + i];
  ((global uint*)to)[(to_offset + first_col + ITEM) * words] = sum;
}
