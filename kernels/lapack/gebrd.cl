// A panel of the reduction to bidiagonal form, as LAPACK's labrd makes it from a tall matrix whose
// norm is near 1. The matrix itself is updated only after the panel.
//
// Even steps take a column, and odd steps take a row, which is a column of the transpose. So each
// works on a matrix M that is to lose OWN * transpose(OTHER), and adds its reflector to OWN and its
// product to OTHER. A step takes two launches, which share the work as those of sytrd.cl do.
// labrd_layout.hpp has the columns of the workspace.

#define LABRD_ARGUMENTS \
  global stored *a, long offset, long ld, int rows, int cols, long work_offset, int width, int step

#define TILES(length) (((length) + SYMV_TILE - 1) / SYMV_TILE)
#define SIDE (step % 2)
#define OWN_LENGTH (SIDE == 0 ? rows : cols)
#define OTHER_LENGTH (SIDE == 0 ? cols : rows)
#define M(row, col) (SIDE == 0 ? AT(row, col) : AT(col, row))

#define ROOM(row, col) (work + ((row) + (long)(col)*TILES(rows) * SYMV_TILE) * PARTS)
#define OWN(row, c) ROOM(row, 2 * width * SIDE + (c))
#define OTHER(row, c) ROOM(row, 2 * width * (1 - SIDE) + (c))
#define LINE(row, side) ROOM(row, 4 * width + (side))
#define STEP_INVERSE_TAU ROOM(step, 4 * width + 2)
#define OWN_DOTS(c, block) ROOM((block)*SYMV_TILE + (c), 4 * width + 3)
#define LINE_SQUARES(block) ROOM(block, 4 * width + 4)
#define PARTIAL(row, block) \
  ROOM((row) + (long)(block)*TILES(OTHER_LENGTH) * SYMV_TILE, 4 * width + 5)

// A work-group reads one tile for transpose(M) * conj(x), where x is the part of the step's line
// below its top. A last column of groups gives transpose(OWN) * conj(x) and x'x.
kernel __attribute__((reqd_work_group_size(SYMV_ITEMS, 1, 1))) void labrd_gemv(LABRD_ARGUMENTS) {
  local real parts[SYMV_TILE][SYMV_LANES + 1][PARTS], squares[SYMV_LANES];
  global stored* work = a + work_offset * PARTS;
  a += offset * PARTS;
  const int down = (int)get_group_id(0), across = (int)get_group_id(1), top = (step + 1) / 2;
  const bool is_panel = across == TILES(cols), sums_down = is_panel || SIDE == 0;
  const int lane = ITEM % SYMV_LANES, slice = ITEM / SYMV_LANES, first = down * SYMV_TILE + lane;
  const int height = is_panel ? OWN_LENGTH : rows;

  // Down a column these hold conj(x), and along the rows the sums.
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
    const int col = across * SYMV_TILE + c, first_row = sums_down ? top + 1 : top;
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

// Finishes the step's reflector and its product, and brings the next line up to date. A lane has
// one element of each.
GROUP_KERNEL labrd_line(LABRD_ARGUMENTS) {
  local real2 firsts[DOT_PARTS * SYMV_TILE], seconds[ITEMS], dots[SYMV_TILE], tops[SYMV_TILE];
  global stored* work = a + work_offset * PARTS;
  a += offset * PARTS;
  const int j = step / 2, top = j + SIDE, blocks = TILES(OWN_LENGTH);
  for (int i = ITEM; i < DOT_PARTS * SYMV_TILE; i += ITEMS)
    firsts[i] =
        strided_sum(OWN_DOTS(i % SYMV_TILE, 0), SYMV_TILE, i / SYMV_TILE, DOT_PARTS, blocks);
  const real2 squares = add_up_group(strided_sum(LINE_SQUARES(0), 1, ITEM, ITEMS, blocks), seconds);
  for (int c = ITEM; c < step; c += ITEMS) {
    real2 sum = 0;
    UNROLL for (int part = 0; part < DOT_PARTS; ++part) sum += firsts[part * SYMV_TILE + c];
    dots[c] = sum;
    tops[c] = read_element(OWN(top, c), 0);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // The updated transpose(M) times e, and times conj(x).
  const int lane = ITEM % LATRD_LANES, slice = ITEM / LATRD_LANES;
  const int index = j + (int)get_group_id(0) * LATRD_LANES + lane;
  const bool has_product = index > j && index < OTHER_LENGTH;
  real2 by_e = has_product && slice == 0 ? read_element(M(top, index), 0) : (real2)(0);
  real2 by_x = strided_sum(PARTIAL(index, 0), TILES(OTHER_LENGTH) * SYMV_TILE, slice, LATRD_SLICES,
                           has_product ? blocks : 0);
  for (int c = slice; has_product && c < step; c += LATRD_SLICES) {
    const real2 value = read_element(OTHER(index, c), 0);
    by_e = plus_product(by_e, -value, tops[c]);
    by_x = plus_product(by_x, -value, dots[c]);
  }
  firsts[ITEM] = by_e;
  seconds[ITEM] = by_x;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice > 0) return;

  UNROLL for (int i = LATRD_LANES; i < ITEMS; i += LATRD_LANES) {
    by_e += firsts[i + lane];
    by_x += seconds[i + lane];
  }
  const Reflector reflector = scaled_reflector(read_element(LINE(top, SIDE), 0), squares.x);
  if (has_product) {
    const real2 product =
        scaled(conjugated(reflector.tau), plus_product(by_e, conjugated(reflector.factor), by_x));
    put(OTHER(index, step), product);
    put(LINE(index, 1 - SIDE), by_e - product);
  }
  if (index == top) {
    put(OWN(top, step), (real2)(1, 0));
    put(M(top, j), (real2)(reflector.beta, 0));
    put(STEP_INVERSE_TAU, inverse_of_tau(reflector.tau));
  } else if (index > top && index < OWN_LENGTH) {
    const real2 v = scaled(reflector.factor, read_element(LINE(index, SIDE), 0));
    put(OWN(index, step), v);
    put(M(index, j), v);
  }
}
