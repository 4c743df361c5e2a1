// What the host needs in order to check a matrix that stays on the device.

#define MATRIX_ARGUMENTS                                                                     \
  global const stored *a, long offset, long row_stride, long col_stride, int rows, int cols, \
      int structure, int lower, long diagonal

#define ROW_ITEMS (ITEMS / GEMV_ROWS)

// Multiplies a matrix by two probe vectors. A third column holds the size of
// each element's terms, about their 2-norm, from which the host knows what rounding can explain.
// A work-group takes GEMV_ROWS rows.
GROUP_KERNEL gemv(MATRIX_ARGUMENTS, int conjugate, global const stored* from, long from_offset,
                  long from_ld, global stored* to, long to_offset, long to_ld, int adds) {
  local real2 sums[ITEMS];
  from += from_offset * PARTS;
  to += to_offset * PARTS;
  // Neighbouring work-items read neighbouring elements.
  const bool by_columns = abs(row_stride) < abs(col_stride);
  const int strand = by_columns ? ITEM % GEMV_ROWS : ITEM / ROW_ITEMS;
  const int place = by_columns ? ITEM / GEMV_ROWS : ITEM % ROW_ITEMS;
  const int first_row = (int)get_group_id(0) * GEMV_ROWS, row = first_row + strand;
  CompensatedSum first = EMPTY_SUM, second = EMPTY_SUM;
  real2 sizes = 0;  // The sizes' sum, and the largest.
  for (int col = place; row < rows && col < cols; col += ROW_ITEMS) {
    if (col % (PLAIN_TERMS * ROW_ITEMS) == place) {
      finish_run(&first);
      finish_run(&second);
    }
    // A zero that is not stored must not meet an infinity.
    if (structure > HERMITIAN && side_of(structure, lower, diagonal, row, col) < 0) continue;
    const real2 value = read_shaped(a + offset * PARTS, row_stride, col_stride, structure, lower,
                                    diagonal, conjugate, row, col);
    first.run = plus_product(first.run, value, read_element(from + (long)col * PARTS, 0));
    second.run = plus_product(second.run, value, read_element(from + (from_ld + col) * PARTS, 0));
    const real size = size_of(value) * from[(2 * from_ld + col) * PARTS];
    sizes = (real2)(sizes.x + size, fmax(sizes.y, size));
  }
  finish_run(&first);
  finish_run(&second);
  ROLLED for (int vector = 0; vector < 3; ++vector) {
    sums[place * GEMV_ROWS + strand] = vector == 0   ? first.value
                                       : vector == 1 ? second.value
                                                     : sizes;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ITEM < GEMV_ROWS && first_row + ITEM < rows) {
      real2 all = 0;
      for (int i = 0; i < ROW_ITEMS; ++i) {
        const real2 part = sums[i * GEMV_ROWS + ITEM];
        all = (real2)(all.x + part.x, vector < 2 ? all.y + part.y : fmax(all.y, part.y));
      }
      // This bounds the 2-norm closely, and has no squares that could overflow.
      if (vector == 2) all = (real2)(sqrt(all.x) * sqrt(all.y), 0);
      global stored* at = to + (vector * to_ld + first_row + ITEM) * PARTS;
      const real2 earlier = adds ? read_element(at, 0) : (real2)(0);
      put(at, vector < 2 ? all + earlier : (real2)(hypot(all.x, earlier.x), 0));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// Of the stored part of each column, as offload/verify/vector_sums.cpp has it. A work-group takes
// LEAF columns.
GROUP_KERNEL checksum(MATRIX_ARGUMENTS, int salt, global stored* to, long to_offset) {
  local uint sums[ITEMS];
  const int words = PARTS * STORED_BITS / 32;
  const bool by_rows = abs(col_stride) < abs(row_stride);
  const int strand = by_rows ? ITEM % LEAF : STRAND;
  const int place = by_rows ? ITEM / LEAF : STRAND_ITEM;
  const int first_col = (int)get_group_id(0) * LEAF, col = first_col + strand;
  uint sum = 0;
  for (int row = place; col < cols && row < rows; row += STRAND_ITEMS) {
    if (side_of(structure, lower, diagonal, row, col) < (structure == UNIT_TRIANGULAR ? 1 : 0))
      continue;
    global const uint* element =
        (global const uint*)a + (offset + row * row_stride + col * col_stride) * words;
    UNROLL for (int i = 0; i < words; ++i) {
      const uint key = (uint)salt + ((uint)row * words + i) * 0x9e3779b9u, word = element[i] ^ key;
      sum += (word ^ word >> 15) * (key | 1);
    }
  }
  sums[strand * STRAND_ITEMS + place] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ITEM >= LEAF || first_col + ITEM >= cols) return;
  sum = 0;
  for (int i = 0; i < STRAND_ITEMS; ++i) sum += sums[ITEM * STRAND_ITEMS + i];
  ((global uint*)to)[(to_offset + first_col + ITEM) * words] = sum;
}
