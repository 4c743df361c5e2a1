// One panel of the reduction of a Hermitian matrix A to tridiagonal form, as LAPACK's latrd
// computes it from the lower triangle. A must have been scaled to a norm near 1. The panel produces
// reflectors V and vectors W, and only afterwards is V W' + W V' subtracted from the rest of A.
// Here ' means the conjugate transpose.
//
// Column j takes two launches. Let x be the column's part below row j + 1, and e the unit vector of
// row j + 1. `latrd_symv` multiplies by x before its norm is known, and leaves partial sums for
// each tile. The reflector is v = e + factor * x, so `latrd_column` can derive the products with v
// from the products with e and x.

// The arguments of both kernels. The matrix has `order` rows, and begins `offset` elements into the
// buffer `a`. The workspace begins at `work_offset`. `j` is the current one of the panel's `width`
// columns.
#define LATRD_ARGUMENTS \
  global stored *a, long offset, long ld, int order, int cols, long work_offset, int width, int j

// The number of tiles along one side of the matrix.
#define BLOCKS ((order + SYMV_TILE - 1) / SYMV_TILE)
// The address of an element of the workspace, a column-major matrix that latrd_layout.hpp describes
// too. Its first 3 * width columns hold V, W and V again.
#define WORK(row, col) (work + ((row) + (long)(col)*BLOCKS * SYMV_TILE) * PARTS)
// Column `step` of the matrix, updated by the panel's earlier reflectors. Two workspace columns
// alternate, so that one column can be read while the next is written.
#define X(row, step) WORK(row, 3 * width + (step) % 2)
#define INVERSE_TAUS(col) WORK(col, 3 * width + 2)
// The partial sums that latrd_symv leaves for latrd_column, where x is the current column below its
// subdiagonal element:
//   DOTS             PANEL_VECTOR number c times x, over one block of SYMV_TILE rows
//   SQUARES          x'x over one block of rows
//   PRODUCT          one row of A x, over one block of columns
//   QUADRATIC_FORMS  x'Ax over one tile of the lower triangle and its mirror image
#define DOTS(c, block) WORK((block)*SYMV_TILE + (c), 3 * width + 3)
#define SQUARES(block) WORK(block, 3 * width + 4)
#define PRODUCT(row, block) WORK(row, 3 * width + 5 + (block))
#define QUADRATIC_FORMS(tile) WORK(tile, 3 * width + 5 + BLOCKS)

// The address of an element of one of the 2j vectors that the panel has finished so far. For c < j
// that is column c of the reflectors V, and otherwise column c - j of W.
#define PANEL_VECTOR(row, c) WORK(row, (c) < j ? (c) : width + (c)-j)

// Computes the partial sums of A x and x'Ax, where x is column j below its subdiagonal element.
// Each work-group reads one tile of the lower triangle, and uses it both for the tile's own rows
// and, transposed, for the mirrored tile. One extra column of work-groups (`is_panel`) reads the
// panel's finished vectors instead, and computes the partial sums of V'x, W'x and x'x.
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
  // This work-item's part of the quadratic form x'Ax or, in the extra column of work-groups, of
  // x'x.
  real form = 0;
  ROLLED for (int c = slice; c < SYMV_TILE; c += SYMV_SLICES) {
    const int col = across * SYMV_TILE + c, first_row = is_panel ? j + 2 : col;
    const int end = (is_panel ? c < 2 * j : col > j) ? order : 0;
    global const stored* column = is_panel ? PANEL_VECTOR(0, c) : AT(0, col);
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
    put(is_panel ? SQUARES(down) : QUADRATIC_FORMS(down * (down + 1) / 2 + across),
        (real2)(form, 0));
  }
}

// Finishes column j from the partial sums of latrd_symv: computes its reflector v and its vector w,
// and applies the panel's updates to column j + 1. Each lane (ITEM % LATRD_LANES) takes one row.
// Every work-group needs the results for the reflector's first row, j + 1, so lane 0 of every group
// computes that row. The sums need no compensation, since tiles and work-items cut each into pieces
// of at most a few dozen terms.
GROUP_KERNEL latrd_column(LATRD_ARGUMENTS) {
  local real2 scratch_a[DOT_PARTS * SYMV_TILE], scratch_b[ITEMS], dots[SYMV_TILE], tops[SYMV_TILE];
  global stored* work = a + work_offset * PARTS;
  a += offset * PARTS;
  for (int i = ITEM; i < DOT_PARTS * SYMV_TILE; i += ITEMS) {
    real2 sum = 0;
    for (int block = i / SYMV_TILE; block < BLOCKS; block += DOT_PARTS)
      sum += read_element(DOTS(i % SYMV_TILE, block), 0);
    scratch_a[i] = sum;
  }
  // The x component adds up x'Ax, and the y component x'x, where x is the column being reflected.
  real2 scalars = 0;
  for (int tile = ITEM; tile < BLOCKS * (BLOCKS + 1) / 2; tile += ITEMS)
    scalars.x += *QUADRATIC_FORMS(tile);
  for (int block = ITEM; block < BLOCKS; block += ITEMS) scalars.y += *SQUARES(block);
  scalars = add_up_group(scalars, scratch_b);
  for (int c = ITEM; c < 2 * j; c += ITEMS) {
    real2 sum = 0;
    UNROLL for (int part = 0; part < DOT_PARTS; ++part) sum += scratch_a[part * SYMV_TILE + c];
    // The pending update is V W' + W V', so each column of V is multiplied by a dot product with
    // the matching column of W, and the reverse. Store each dot product at the index of that
    // partner.
    const int partner = c < j ? c + j : c - j;
    dots[partner] = sum;
    tops[partner] = read_element(PANEL_VECTOR(j + 1, c), 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Compute this row of (A - V W' - W V') times e, the unit vector of row j + 1, and times x, the
  // part of column j below that row.
  const int lane = ITEM % LATRD_LANES, slice = ITEM / LATRD_LANES;
  const int wanted = j + 1 + (lane == 0 ? 0 : (int)get_group_id(0) * (LATRD_LANES - 1) + lane);
  const int row = min(wanted, order - 1);
  real2 times_e = slice == 0 ? GET(row, j + 1) : (real2)(0), times_x = 0;
  for (int block = slice; block < BLOCKS; block += LATRD_SLICES)
    times_x += read_element(PRODUCT(row, block), 0);
  for (int c = slice; c < 2 * j; c += LATRD_SLICES) {
    const real2 value = read_element(PANEL_VECTOR(row, c), 0);
    times_e = plus_product(times_e, -value, tops[c]);
    times_x = plus_product(times_x, -value, dots[c]);
  }
  scratch_a[ITEM] = times_e;
  scratch_b[ITEM] = times_x;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice > 0 || wanted >= order || (lane == 0 && get_group_id(0) > 0)) return;

  real2 top_times_e = 0, top_times_x = 0;
  times_e = times_x = 0;
  UNROLL for (int i = 0; i < ITEMS; i += LATRD_LANES) {
    times_e += scratch_a[i + lane];
    times_x += scratch_b[i + lane];
    top_times_e.x += scratch_a[i].x;
    top_times_x += scratch_b[i];
  }
  if (lane == 0) times_e = top_times_e;
  real form = scalars.x;
  for (int c = 0; c < j; ++c) form -= 2 * real_dot(dots[c], dots[c + j]);

  // With the updated A and v = e + factor * x, compute w = tau A v - |tau|^2 (v'Av) v / 2.
  const Reflector reflector = scaled_reflector(read_element(X(j + 1, j), 0), scalars.y);
  const real2 tau = reflector.tau, factor = reflector.factor;
  const real2 top_times_v = plus_product(top_times_e, factor, top_times_x);
  form = 2 * top_times_v.x - top_times_e.x + real_dot(factor, factor) * form;
  const real shift = -real_dot(tau, tau) * form / 2;
  const real2 v = lane == 0 ? (real2)(1, 0) : scaled(factor, read_element(X(row, j), 0));
  const real2 w = plus_product(shift * v, tau, plus_product(times_e, factor, times_x));
  const real2 top_w = plus_product((real2)(shift, 0), tau, top_times_v);
  put(WORK(row, j), v);
  put(WORK(row, width + j), w);
  put(WORK(row, 2 * width + j), v);
  put(X(row, j + 1), plus_product(times_e - w, -v, conjugated(top_w)));
  put(AT(row, j), lane == 0 ? (real2)(reflector.beta, 0) : v);
  if (lane == 0) {
    put(AT(j, j), (real2)(*X(j, j), 0));
    put(INVERSE_TAUS(j), inverse_of_tau(tau));
  }
}
