// One panel of the reduction of a tall matrix to bidiagonal form, as LAPACK's labrd computes it.
// The matrix must have been scaled to a norm near 1, and its remainder is updated only after the
// panel.
//
// Even steps reflect a column. Odd steps reflect a row, which is a column of the transpose, so the
// same code serves both. Each step works on M, the matrix or its transpose, from which OWN *
// transpose(OTHER) has yet to be subtracted. The step appends its reflector to OWN, and the
// reflector's product with M to OTHER. As in sytrd.cl, a step takes two launches: one for the
// partial sums of a matrix-vector product, and one to finish the reflector.
//
// The reduction to Hessenberg form (gehrd.cl) uses these kernels too, with `is_hessenberg` set. All
// its steps are like those that reflect a row, but the reflector comes from a conjugated column.

// The arguments of both kernels. The matrix begins `offset` elements into the buffer `a`, and the
// workspace at `work_offset`. The panel has `width` columns and as many rows, and `step` counts
// both.
#define LABRD_ARGUMENTS                                                                    \
  global stored *a, long offset, long ld, int rows, int cols, long work_offset, int width, \
      int step, int is_hessenberg

#define TILES(length) (((length) + SYMV_TILE - 1) / SYMV_TILE)
// SIDE is 0 in a step that reflects a column, and 1 in a step that reflects a row. M addresses the
// matrix or its transpose accordingly, and has OWN_LENGTH rows and OTHER_LENGTH columns.
#define SIDE (is_hessenberg ? 1 : step % 2)
#define OWN_LENGTH (SIDE == 0 ? rows : cols)
#define OTHER_LENGTH (SIDE == 0 ? cols : rows)
#define M(row, col) (SIDE == 0 ? AT(row, col) : AT(col, row))
// LINE_INDEX is the column or row that this step reflects, and the reflector begins at its element
// TOP. The reflector is multiplied with the columns of M from FIRST_PRODUCT on.
#define LINE_INDEX (is_hessenberg ? step : step / 2)
#define TOP (LINE_INDEX + SIDE)
#define FIRST_PRODUCT (is_hessenberg ? 0 : LINE_INDEX + 1)

// The address of an element of the workspace, a column-major matrix that labrd_layout.hpp describes
// too.
#define WORKSPACE(row, col) (work + ((row) + (long)(col)*TILES(rows) * SYMV_TILE) * PARTS)
// The two factors of the pending update OWN * transpose(OTHER), with one column for each finished
// step. OWN is the factor whose columns are as long as this step's reflector, so the two swap at
// every step.
#define OWN(row, c) WORKSPACE(row, 2 * width * SIDE + (c))
#define OTHER(row, c) WORKSPACE(row, 2 * width * (1 - SIDE) + (c))
// The column (side 0) or row (side 1) that is to be reflected, with the panel's updates applied.
#define LINE(row, side) WORKSPACE(row, 4 * width + (side))
#define STEP_INVERSE_TAU WORKSPACE(step, 4 * width + 2)
// The partial sums that labrd_gemv leaves for labrd_line, each over one block of SYMV_TILE rows of
// M. Here x is the column or row being reflected, without its leading element:
//   OWN_DOTS      column c of OWN times conj(x)
//   LINE_SQUARES  the squared 2-norm of x
//   PARTIAL       one element of transpose(M) * conj(x)
#define OWN_DOTS(c, block) WORKSPACE((block)*SYMV_TILE + (c), 4 * width + 3)
#define LINE_SQUARES(block) WORKSPACE(block, 4 * width + 4)
#define PARTIAL(row, block) \
  WORKSPACE((row) + (long)(block)*TILES(OTHER_LENGTH) * SYMV_TILE, 4 * width + 5)

// Computes the partial sums of transpose(M) * conj(x), where x is the column or row that this step
// reflects, without its leading element. Each work-group reads one tile of the matrix. One extra
// column of work-groups (`is_panel`) reads the panel's finished vectors instead, and computes the
// partial sums of transpose(OWN) * conj(x) and of the squared norm of x.
kernel __attribute__((reqd_work_group_size(SYMV_ITEMS, 1, 1))) void labrd_gemv(LABRD_ARGUMENTS) {
  local real parts[SYMV_TILE][SYMV_LANES + 1][PARTS], squares[SYMV_LANES];
  global stored* work = a + work_offset * PARTS;
  a += offset * PARTS;
  const int down = (int)get_group_id(0), across = (int)get_group_id(1), top = TOP;
  const bool is_panel = across == TILES(cols), sums_down = is_panel || SIDE == 0;
  const int lane = ITEM % SYMV_LANES, slice = ITEM / SYMV_LANES, first = down * SYMV_TILE + lane;
  const int height = is_panel ? OWN_LENGTH : rows;

  // One value for each of this work-item's rows of the tile. If the group sums down the columns
  // (`sums_down`), they are elements of conj(x). Otherwise they accumulate the sums along the rows.
  real2 held[SYMV_ROWS];
  real square = 0;
  UNROLL for (int i = 0; i < SYMV_ROWS; ++i) {
    const int row = first + i * SYMV_LANES;
    held[i] =
        sums_down && row > top && row < height ? read_element(LINE(row, SIDE), 1) : (real2)(0);
    square += real_dot(held[i], held[i]);
  }
  if (slice == 0) squares[lane] = square;
  ROLLED for (int c = slice; c < SYMV_TILE; c += SYMV_SLICES) {
    const int col = across * SYMV_TILE + c, first_row = sums_down ? top + 1 : FIRST_PRODUCT;
    const int end = (is_panel ? c < step : col > top && col < cols) ? height : 0;
    global const stored* column = is_panel ? OWN(0, c) : AT(0, col);
    const real2 x = !sums_down && end > 0 ? read_element(LINE(col, SIDE), 1) : (real2)(0);
    real2 values[SYMV_ROWS], sum = 0;
    UNROLL for (int i = 0; i < SYMV_ROWS; ++i) {
      const int row = first + i * SYMV_LANES;
      values[i] =
          row >= first_row && row < end ? read_element(column + row * PARTS, 0) : (real2)(0);
    }
    if (sums_down) {
      UNROLL for (int i = 0; i < SYMV_ROWS; ++i) sum = plus_product(sum, values[i], held[i]);
      put_local(parts[c][lane], sum);
    } else {
      UNROLL for (int i = 0; i < SYMV_ROWS; ++i) held[i] = plus_product(held[i], values[i], x);
    }
  }
  UNROLL for (int i = 0; i < SYMV_ROWS; ++i) {
    if (!sums_down) put_local(parts[lane + i * SYMV_LANES][slice], held[i]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int i = ITEM; i < SYMV_TILE; i += SYMV_ITEMS) {
    if (sums_down) {
      put(is_panel ? OWN_DOTS(i, down) : PARTIAL(across * SYMV_TILE + i, down),
          sum_of_local(parts[i], SYMV_LANES));
    } else {
      put(PARTIAL(down * SYMV_TILE + i, across), sum_of_local(parts[i], SYMV_SLICES));
    }
  }
  if (is_panel && ITEM == 0) {
    UNROLL for (int i = 1; i < SYMV_LANES; ++i) square += squares[i];
    put(LINE_SQUARES(down), (real2)(square, 0));
  }
}

// Finishes one step from the partial sums of labrd_gemv: computes the reflector and its product
// with the matrix, and applies the panel's updates to the row or column that the next step
// reflects. Each lane (ITEM % LATRD_LANES) computes one element of each of those three vectors.
GROUP_KERNEL labrd_line(LABRD_ARGUMENTS) {
  local real2 scratch_a[DOT_PARTS * SYMV_TILE], scratch_b[ITEMS], dots[SYMV_TILE], tops[SYMV_TILE];
  global stored* work = a + work_offset * PARTS;
  a += offset * PARTS;
  const int j = LINE_INDEX, top = TOP, blocks = TILES(OWN_LENGTH);
  for (int i = ITEM; i < DOT_PARTS * SYMV_TILE; i += ITEMS)
    scratch_a[i] =
        strided_sum(OWN_DOTS(i % SYMV_TILE, 0), SYMV_TILE, i / SYMV_TILE, DOT_PARTS, blocks);
  const real2 squares =
      add_up_group(strided_sum(LINE_SQUARES(0), 1, ITEM, ITEMS, blocks), scratch_b);
  for (int c = ITEM; c < step; c += ITEMS) {
    real2 sum = 0;
    UNROLL for (int part = 0; part < DOT_PARTS; ++part) sum += scratch_a[part * SYMV_TILE + c];
    dots[c] = sum;
    tops[c] = read_element(OWN(top, c), 0);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Compute one element of transpose(M - OWN * transpose(OTHER)) times e, the unit vector of the
  // reflector's leading position, and times conj(x), the rest of the column or row being reflected.
  const int lane = ITEM % LATRD_LANES, slice = ITEM / LATRD_LANES;
  const int index = min(j, FIRST_PRODUCT) + (int)get_group_id(0) * LATRD_LANES + lane;
  const bool has_product = index >= FIRST_PRODUCT && index < OTHER_LENGTH;
  real2 times_e = has_product && slice == 0 ? read_element(M(top, index), 0) : (real2)(0);
  real2 times_x = strided_sum(PARTIAL(index, 0), TILES(OTHER_LENGTH) * SYMV_TILE, slice,
                              LATRD_SLICES, has_product ? blocks : 0);
  for (int c = slice; has_product && c < step; c += LATRD_SLICES) {
    const real2 value = read_element(OTHER(index, c), 0);
    times_e = plus_product(times_e, -value, tops[c]);
    times_x = plus_product(times_x, -value, dots[c]);
  }
  scratch_a[ITEM] = times_e;
  scratch_b[ITEM] = times_x;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice > 0) return;

  UNROLL for (int i = LATRD_LANES; i < ITEMS; i += LATRD_LANES) {
    times_e += scratch_a[i + lane];
    times_x += scratch_b[i + lane];
  }
  const Reflector reflector = scaled_reflector(read_element(LINE(top, SIDE), 0), squares.x);
  if (has_product) {
    const real2 product = scaled(conjugated(reflector.tau),
                                 plus_product(times_e, conjugated(reflector.factor), times_x));
    put(OTHER(index, step), product);
    put(LINE(index, 1 - SIDE), times_e - product);
  }
  global stored* in_matrix = is_hessenberg ? AT(index, j) : M(index, j);
  if (index == top) {
    put(OWN(top, step), (real2)(1, 0));
    put(in_matrix, (real2)(reflector.beta, 0));
    put(STEP_INVERSE_TAU, inverse_of_tau(reflector.tau));
  } else if (index > top && index < OWN_LENGTH) {
    const real2 v = scaled(reflector.factor, read_element(LINE(index, SIDE), 0));
    put(OWN(index, step), v);
    put(in_matrix, is_hessenberg ? conjugated(v) : v);
  }
}
