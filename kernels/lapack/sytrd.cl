// A panel of the reduction to tridiagonal form, as LAPACK's latrd makes it from a lower triangle
// whose norm is near 1. The matrix itself is updated only after the panel, by V W' + W V'.
//
// A column takes two launches. `latrd_symv` multiplies by the column x as it is, before anybody
// knows its norm, and leaves all sums in parts. The reflector is e + factor * x, so `latrd_column`
// can make its products from those. latrd_layout.hpp has the columns of the workspace.

#define LATRD_ARGUMENTS \
  global stored *a, long offset, long ld, int order, int cols, long work_offset, int width, int j

#define BLOCKS ((order + SYMV_TILE - 1) / SYMV_TILE)
#define WORK(row, col) (work + ((row) + (long)(col)*BLOCKS * SYMV_TILE) * PARTS)
#define X(row, step) WORK(row, 3 * width + (step) % 2)
#define INVERSE_TAUS(col) WORK(col, 3 * width + 2)
#define DOTS(c, block) WORK((block)*SYMV_TILE + (c), 3 * width + 3)
#define SQUARES(block) WORK(block, 3 * width + 4)
#define PRODUCT(row, block) WORK(row, 3 * width + 5 + (block))
#define FORMS(tile) WORK(tile, 3 * width + 5 + BLOCKS)

// The panel's finished vectors, which count from 0 to 2j: first those of V, then those of W.
#define FINISHED(row, c) WORK(row, (c) < j ? (c) : width + (c)-j)

// A work-group reads one tile of the triangle, for its own rows and for its mirror image, and also
// gives its share of x'Ax. A last column of groups gives V'x, W'x and x'x.
kernel __attribute__((reqd_work_group_size(SYMV_ITEMS, 1, 1))) void latrd_symv(LATRD_ARGUMENTS) {
  local real parts[SYMV_TILE][SYMV_LANES + 1][PARTS], forms[SYMV_ITEMS + SYMV_LANES];
  const int down = (int)get_group_id(0), across = (int)get_group_id(1);
  const bool is_panel = across == BLOCKS;
  if (across > down && !is_panel) return;
  global stored* work = a + work_offset * PARTS;
  a += offset * PARTS;
  const int lane = ITEM % SYMV_LANES, slice = ITEM / SYMV_LANES, top = down * SYMV_TILE + lane;
  real2 x[SYMV_ROWS], sums[SYMV_ROWS];
  UNROLL for (int i = 0; i < SYMV_ROWS; ++i) {
    const int row = top + i * SYMV_LANES;
    x[i] = row > j + 1 && row < order ? read_element(X(row, j), 0) : (real2)(0);
    sums[i] = 0;
  }
  real form = 0;
  ROLLED for (int c = slice; c < SYMV_TILE; c += SYMV_SLICES) {
    const int col = across * SYMV_TILE + c, first_row = is_panel ? j + 2 : col;
    const int end = (is_panel ? c < 2 * j : col > j) ? order : 0;
    global const stored* column = is_panel ? FINISHED(0, c) : AT(0, col);
    const real2 own = col > j + 1 && col < cols ? read_element(X(col, j), 0) : (real2)(0);
    real2 values[SYMV_ROWS], mirrored = 0;
    UNROLL for (int i = 0; i < SYMV_ROWS; ++i) {
      const int row = top + i * SYMV_LANES;
      values[i] =
          row >= first_row && row < end ? read_element(column + row * PARTS, 0) : (real2)(0);
    }
    UNROLL for (int i = 0; i < SYMV_ROWS; ++i) {
      const bool is_diagonal = top + i * SYMV_LANES == col;
      sums[i] = plus_product(sums[i], (real2)(values[i].x, is_diagonal ? 0 : values[i].y), own);
      if (!is_diagonal) mirrored = plus_product(mirrored, conjugated(values[i]), x[i]);
    }
    put_local(parts[c][lane], mirrored);
    form += real_dot(own, mirrored);
  }
  UNROLL for (int i = 0; i < SYMV_ROWS; ++i) form +=
      real_dot(x[i], is_panel && slice == 0 ? x[i] : sums[i]);
  forms[ITEM] = form;
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int c = ITEM; c < SYMV_TILE; c += SYMV_ITEMS) {
    put(is_panel ? DOTS(c, down) : PRODUCT(across * SYMV_TILE + c, down),
        sum_of_local(parts[c], SYMV_LANES));
  }
  if (slice == 0) {
    UNROLL for (int i = 1; i < SYMV_SLICES; ++i) form += forms[lane + i * SYMV_LANES];
    forms[SYMV_ITEMS + lane] = form;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < SYMV_ROWS; ++i)
      put_local(parts[lane + i * SYMV_LANES][slice], sums[i]);
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int r = ITEM; !is_panel && r < SYMV_TILE; r += SYMV_ITEMS) {
    global stored* at = PRODUCT(down * SYMV_TILE + r, across);
    put(at,
        sum_of_local(parts[r], SYMV_SLICES) + (down == across ? read_element(at, 0) : (real2)(0)));
  }
  if (ITEM == 0) {
    UNROLL for (int i = 1; i < SYMV_LANES; ++i) form += forms[SYMV_ITEMS + i];
    put(is_panel ? SQUARES(down) : FORMS(down * (down + 1) / 2 + across), (real2)(form, 0));
  }
}

// Finishes column j, its v and its w, and brings the next column up to date. A lane has a row.
// Every work-group needs the reflector's top row, and so its first lane takes that. The sums
// are plain, since tiles and work-items cut a square's column into at most a few dozen terms each.
GROUP_KERNEL latrd_column(LATRD_ARGUMENTS) {
  local real2 firsts[DOT_PARTS * SYMV_TILE], seconds[ITEMS], dots[SYMV_TILE], tops[SYMV_TILE];
  global stored* work = a + work_offset * PARTS;
  a += offset * PARTS;
  for (int i = ITEM; i < DOT_PARTS * SYMV_TILE; i += ITEMS) {
    real2 sum = 0;
    for (int block = i / SYMV_TILE; block < BLOCKS; block += DOT_PARTS)
      sum += read_element(DOTS(i % SYMV_TILE, block), 0);
    firsts[i] = sum;
  }
  real2 scalars = 0;  // x'Ax and x'x.
  for (int tile = ITEM; tile < BLOCKS * (BLOCKS + 1) / 2; tile += ITEMS) scalars.x += *FORMS(tile);
  for (int block = ITEM; block < BLOCKS; block += ITEMS) scalars.y += *SQUARES(block);
  scalars = add_up_group(scalars, seconds);
  for (int c = ITEM; c < 2 * j; c += ITEMS) {
    real2 sum = 0;
    UNROLL for (int part = 0; part < DOT_PARTS; ++part) sum += firsts[part * SYMV_TILE + c];
    const int partner = c < j ? c + j : c - j;
    dots[partner] = sum;
    tops[partner] = read_element(FINISHED(j + 1, c), 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // The updated matrix times e, and times x.
  const int lane = ITEM % LATRD_LANES, slice = ITEM / LATRD_LANES;
  const int wanted = j + 1 + (lane == 0 ? 0 : (int)get_group_id(0) * (LATRD_LANES - 1) + lane);
  const int row = min(wanted, order - 1);
  real2 by_e = slice == 0 ? GET(row, j + 1) : (real2)(0), by_x = 0;
  for (int block = slice; block < BLOCKS; block += LATRD_SLICES)
    by_x += read_element(PRODUCT(row, block), 0);
  for (int c = slice; c < 2 * j; c += LATRD_SLICES) {
    const real2 value = read_element(FINISHED(row, c), 0);
    by_e = plus_product(by_e, -value, tops[c]);
    by_x = plus_product(by_x, -value, dots[c]);
  }
  firsts[ITEM] = by_e;
  seconds[ITEM] = by_x;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice > 0 || wanted >= order || (lane == 0 && get_group_id(0) > 0)) return;

  real2 top_by_e = 0, top_by_x = 0;
  by_e = by_x = 0;
  UNROLL for (int i = 0; i < ITEMS; i += LATRD_LANES) {
    by_e += firsts[i + lane];
    by_x += seconds[i + lane];
    top_by_e.x += firsts[i].x;
    top_by_x += seconds[i];
  }
  if (lane == 0) by_e = top_by_e;
  real form = scalars.x;
  for (int c = 0; c < j; ++c) form -= 2 * real_dot(dots[c], dots[c + j]);

  const Reflector reflector = scaled_reflector(read_element(X(j + 1, j), 0), scalars.y);
  const real2 tau = reflector.tau, factor = reflector.factor;
  const real2 top_by_v = plus_product(top_by_e, factor, top_by_x);
  form = 2 * top_by_v.x - top_by_e.x + real_dot(factor, factor) * form;
  const real shift = -real_dot(tau, tau) * form / 2;
  const real2 v = lane == 0 ? (real2)(1, 0) : scaled(factor, read_element(X(row, j), 0));
  const real2 w = plus_product(shift * v, tau, plus_product(by_e, factor, by_x));
  const real2 top_w = plus_product((real2)(shift, 0), tau, top_by_v);
  put(WORK(row, j), v);
  put(WORK(row, width + j), w);
  put(WORK(row, 2 * width + j), v);
  put(X(row, j + 1), plus_product(by_e - w, -v, conjugated(top_w)));
  put(AT(row, j), lane == 0 ? (real2)(reflector.beta, 0) : v);
  if (lane == 0) {
    put(AT(j, j), (real2)(*X(j, j), 0));
    put(INVERSE_TAUS(j), inverse_of_tau(tau));
  }
}
