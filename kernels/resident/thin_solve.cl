// Forward substitution with a lower triangle, for a few right-hand sides. The rows are cut into
// blocks of half as many rows as a work-group has work-items, and each launch solves one block. It
// has a work-group for each unsolved block and each right-hand side, and all of them subtract the
// product with the block that the previous launch has solved. The first then solves its own.

#define MOST_BLOCK_ROWS (MOST_ITEMS / 2)
// Within a block, every work-item solves the same small corner of this many rows. That repeats a
// little arithmetic, but needs only one barrier for each corner, instead of one for each row.
#define CORNER 8

// Divides by way of the divisor's reciprocal, since a true division would be the longest link in
// the substitution's chain. One correction step gives the quotient a division's accuracy. The host
// has made sure that the reciprocal neither overflows nor underflows.
INLINE real2 quotient(real2 value, real2 by, real2 reciprocal) {
  const real2 estimate = plus_product((real2)(0), value, reciprocal);
  return plus_product(estimate, plus_product(value, -estimate, by), reciprocal);
}

// Asks for the diagonal block to be brought into the cache while the work-group is still
// multiplying, since the substitution would wait for each of its corners in turn.
INLINE void prefetch_block(Strided a, Lanes lanes, int first_row, int block_rows) {
#if defined(__NV_CL_C_VERSION) && PREFETCH
  for (int row = lanes.row; row < block_rows; row += lanes.across_rows) {
    for (int col = lanes.depth; col < row; col += lanes.along_depth)
      asm volatile("prefetch.global.L2 [%0];" : : "l"(address_in(a, first_row + row, first_row + col)));
  }
#endif
}

// Loads the elements of a row in the CORNER columns from `first` on, if those lie left of the row's
// own corner. Rows and columns count within the block that begins at `origin`.
INLINE void load_left_of_corner(Strided a, int origin, int row, int block_rows, int first,
                                real2* values) {
  const bool is_needed = row < block_rows && row >= first + CORNER;
  UNROLL for (int j = 0; j < CORNER; ++j)
    values[j] = is_needed ? element_of(a, origin + row, origin + first + j) : (real2)(0);
}

// Solves the block that begins at row `origin`. The rows of `x` from there on are first multiplied
// by `scale`.
kernel void solve_block(STRIDED_ARGUMENTS(const, a), STRIDED_ARGUMENTS(, x), int is_unit,
                        real2 scale, int origin) {
  // `scratch` first serves the product, and then holds each row's elements within its corner.
  local real scratch[SCRATCH_REALS];
  local real unsolved[MOST_BLOCK_ROWS * PARTS], reciprocals[MOST_BLOCK_ROWS * PARTS];
  const Strided triangle = STRIDED(a);
  Strided vector = STRIDED(x);
  vector.first = address_in(vector, 0, (int)get_group_id(1));
  const int block = (int)get_local_size(0) / 2, row = ITEM;
  const int first_row = origin + (int)get_group_id(0) * block, rows = min(block, a_rows - first_row);
  // The number of rows that this work-group solves.
  const int solved_rows = get_group_id(0) == 0 ? rows : 0;
  const Lanes lanes = lanes_for(triangle, block / ITEM_ROWS);
  prefetch_block(triangle, lanes, origin, solved_rows);

  real2 own = row < rows ? scaled(scale, element_of(vector, first_row + row, 0)) : (real2)(0);
  real2 sums[ITEM_ROWS];
  multiply_tile(triangle, vector, lanes, first_row, max(0, origin - block), origin, 0, 1,
                8 / PARTS, sums);
  share_sums(lanes, sums, scratch);
  real2 in_corner[CORNER], next[CORNER];
  UNROLL for (int j = 0; j < CORNER; ++j) {
    // Rows beyond the matrix act as rows of an identity.
    const int col = row / CORNER * CORNER + j;
    in_corner[j] = row < solved_rows && col < row + !is_unit
                       ? element_of(triangle, origin + row, origin + col)
                       : (real2)(col == row ? 1 : 0, 0);
  }
  load_left_of_corner(triangle, origin, row, solved_rows, 0, next);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row < rows) own -= add_up_lanes(lanes, row, scratch);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row < block) {
    UNROLL for (int j = 0; j < CORNER; ++j)
      put_local(scratch + (row * CORNER + j) * PARTS, in_corner[j]);
    const real2 diagonal = get_local(scratch + (row * CORNER + row % CORNER) * PARTS);
    put_local(reciprocals + row * PARTS, divided((real2)(1, 0), diagonal));
  }

  ROLLED for (int first = 0; first < solved_rows; first += CORNER) {
    real2 left[CORNER], solution[CORNER];
    UNROLL for (int j = 0; j < CORNER; ++j) left[j] = next[j];
    load_left_of_corner(triangle, origin, row, solved_rows, first + CORNER, next);
    if (row >= first && row < first + CORNER) put_local(unsolved + row * PARTS, own);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row >= first && row < solved_rows) {
      UNROLL for (int i = 0; i < CORNER; ++i) {
        local const real* corner_row = scratch + (first + i) * CORNER * PARTS;
        real2 value = get_local(unsolved + (first + i) * PARTS);
        UNROLL for (int j = 0; j < i; ++j)
          value = plus_product(value, -get_local(corner_row + j * PARTS), solution[j]);
        solution[i] = quotient(value, get_local(corner_row + i * PARTS),
                               get_local(reciprocals + (first + i) * PARTS));
        if (row >= first + i)
          own = row == first + i ? solution[i] : plus_product(own, -left[i], solution[i]);
      }
    }
  }
  if (row < rows) put((global stored*)address_in(vector, first_row + row, 0), own);
}
