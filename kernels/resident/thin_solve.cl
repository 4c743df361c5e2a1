// Forward substitution with a lower triangle, for a few right-hand sides. The rows are cut into
// blocks of half as many rows as a work-group has work-items, and each launch solves one block. It
// has a work-group for each unsolved block and each right-hand side, and all of them subtract the
// product with the block that the previous launch has solved. The first then solves its own. One
// more work-group looks ahead: it reads what the next launch's first one will, so that those loads,
// which the whole solve waits for, come from the cache.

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

// Loads the next CORNER elements of a row if `is_needed`, and moves `at` past them.
INLINE void load_along_row(Strided a, global const stored** at, bool is_needed, real2* values) {
  if (!is_needed) return;
  UNROLL for (int j = 0; j < CORNER; ++j) {
    values[j] = read_element(*at, PARTS == 2 && a.conjugate);
    *at += a.col_stride * PARTS;
  }
}

// Solves the block that begins at row `origin`. The rows of `x` from there on are first multiplied
// by `scale`.
kernel void solve_block(STRIDED_ARGUMENTS(const, a), STRIDED_ARGUMENTS(, x), int is_unit,
                        real2 scale, int origin) {
  // `scratch` first serves the product, and then holds each row's elements within its corner.
  local real scratch[SCRATCH_REALS];
  local real unsolved[MOST_BLOCK_ROWS * PARTS], reciprocals[MOST_BLOCK_ROWS * PARTS];
  local real solved[MOST_BLOCK_ROWS * PARTS];
  const Strided triangle = STRIDED(a);
  Strided vector = STRIDED(x);
  vector.first = address_in(vector, 0, (int)get_group_id(1));
  const int block = (int)get_local_size(0) / 2, row = ITEM;
  const bool looks_ahead = get_group_id(0) + 1 == get_num_groups(0);
  const int first_row = origin + (looks_ahead ? 1 : (int)get_group_id(0)) * block;
  // The numbers of rows that this work-group updates, and that it solves.
  const int rows = looks_ahead ? 0 : min(block, a_rows - first_row);
  const int solved_rows = get_group_id(0) == 0 ? rows : 0;
  const Lanes lanes = lanes_for(triangle, block / ITEM_ROWS);

  real2 own = row < rows ? element_of(vector, first_row + row, 0) : (real2)(0);
  real2 in_corner[CORNER], next[CORNER];
  UNROLL for (int j = 0; j < CORNER; ++j) next[j] = 0;
  global const stored* in_row = address_in(triangle, origin + row, origin);
  load_along_row(triangle, &in_row, row >= CORNER && row < solved_rows, next);
  global const stored* corner_row =
      address_in(triangle, origin + row, origin + row / CORNER * CORNER);
  UNROLL for (int j = 0; j < CORNER; ++j) {
    // Rows beyond the matrix act as rows of an identity.
    in_corner[j] = (real2)(j == row % CORNER ? 1 : 0, 0);
    if (row < solved_rows && j < row % CORNER + !is_unit)
      in_corner[j] = read_element(corner_row, PARTS == 2 && a_conjugate);
    corner_row += a_col_stride * PARTS;
  }

  // The product of the look-ahead is dropped. It must not read the vector, which is being written.
  Strided known = vector;
  if (looks_ahead) known = (Strided){triangle.first, 0, 0, 1, 1, 0};
  real2 sums[ITEM_ROWS];
  multiply_tile(triangle, known, lanes, first_row, looks_ahead ? origin : max(0, origin - block),
                looks_ahead ? min(a_rows, origin + 2 * block) : origin, 0, 1, MOST_STEPS / PARTS,
                sums);
  share_sums(lanes, sums, scratch);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row < rows) own = scaled(scale, own) - add_up_lanes(lanes, row, scratch);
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
    if (row >= first && row < first + CORNER) put_local(unsolved + row * PARTS, own);
    load_along_row(triangle, &in_row, row >= first + 2 * CORNER && row < solved_rows, next);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row >= first && row < solved_rows) {
      // This loop has no branch and no store, so that all its loads can be issued ahead.
      UNROLL for (int i = 0; i < CORNER; ++i) solution[i] =
          get_local(unsolved + (first + i) * PARTS);
      UNROLL for (int j = 0; j < CORNER; ++j) {
        local const real* column = scratch + (first * CORNER + j) * PARTS;
        solution[j] = quotient(solution[j], get_local(column + j * CORNER * PARTS),
                               get_local(reciprocals + (first + j) * PARTS));
        UNROLL for (int i = j + 1; i < CORNER; ++i) solution[i] =
            plus_product(solution[i], -get_local(column + i * CORNER * PARTS), solution[j]);
        own = plus_product(own, -left[j], solution[j]);
      }
      if (row == first) {
        UNROLL for (int i = 0; i < CORNER; ++i)
            put_local(solved + (first + i) * PARTS, solution[i]);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row < solved_rows) own = get_local(solved + row * PARTS);
  if (row < rows) put((global stored*)address_in(vector, first_row + row, 0), own);
}
