// One panel of the reduction of a square matrix to Hessenberg form, as LAPACK's lahr2 computes it.
//
// For each column, the kernels of gebrd.cl make the Householder reflector, and apply the panel's
// reflectors from the right to the next column. The two kernels here then apply them to that column
// from the left. Like those of gebrd.cl they work on the column's conjugate, x. The product of the
// reflectors so far is I - W * adjoint(OWN), so x becomes x - OWN * (adjoint(W) * x).

// These columns follow the workspace of gebrd.cl; see Lahr2Layout in labrd_layout.hpp.
#define PANEL_WORKSPACE(row, col) WORKSPACE(row, 4 * width + 5 + TILES(cols) + (col))
#define W(row, c) PANEL_WORKSPACE(row, c)
// The dot products with x: of column c of W, or for c = step of the newest reflector.
#define DOT_WITH_COLUMN(c) PANEL_WORKSPACE(c, 2 * width)
// The dot product of the earlier reflector c with the newest.
#define DOT_WITH_REFLECTOR(c) PANEL_WORKSPACE(c, 2 * width + 1)

// Work-group c computes DOT_WITH_COLUMN(c) and DOT_WITH_REFLECTOR(c).
GROUP_KERNEL lahr2_dots(LABRD_ARGUMENTS) {
  local real2 scratch_a[ITEMS], scratch_b[ITEMS];
  global stored* work = a + work_offset * PARTS;
  const int c = (int)get_group_id(0);
  global const stored* vector = c < step ? W(0, c) : OWN(0, step);
  CompensatedSum with_column = EMPTY_SUM, with_reflector = EMPTY_SUM;
  ADD_UP_IN_RUNS(with_column, row, (c < step ? 1 : TOP) + ITEM, ITEMS, rows,
                 plus_product(with_column.run, read_element(vector + row * PARTS, 1),
                              read_element(LINE(row, 0), 1)));
  ADD_UP_IN_RUNS(with_reflector, row, TOP + ITEM, ITEMS, rows,
                 plus_product(with_reflector.run, read_element(OWN(row, c), 1),
                              read_element(OWN(row, step), 0)));
  const real2 first = add_up_group(with_column.value, scratch_a);
  const real2 second = add_up_group(with_reflector.value, scratch_b);
  if (ITEM == 0) {
    put(DOT_WITH_COLUMN(c), first);
    put(DOT_WITH_REFLECTOR(c), second);
  }
}

// Appends this step's column to W, and finishes the next column of the matrix. Its elements down to
// the diagonal are final, and the next step reflects the rest. Each lane computes one row.
GROUP_KERNEL lahr2_column(LABRD_ARGUMENTS) {
  local real2 scratch_a[ITEMS], scratch_b[ITEMS], with_column[SYMV_TILE], with_reflector[SYMV_TILE];
  global stored* work = a + work_offset * PARTS;
  a += offset * PARTS;
  real2 own_terms = 0;
  for (int c = ITEM; c < step; c += ITEMS) {
    with_column[c] = read_element(DOT_WITH_COLUMN(c), 0);
    with_reflector[c] = read_element(DOT_WITH_REFLECTOR(c), 0);
    own_terms = plus_product(own_terms, conjugated(with_reflector[c]), with_column[c]);
  }
  const real2 through_earlier = add_up_group(own_terms, scratch_a);
  barrier(CLK_LOCAL_MEM_FENCE);

  const int lane = ITEM % LATRD_LANES, slice = ITEM / LATRD_LANES;
  const int row = (int)get_group_id(0) * LATRD_LANES + lane;
  real2 in_w = 0, in_column = 0;
  for (int c = slice; row > 0 && row < rows && c < step; c += LATRD_SLICES) {
    in_w = plus_product(in_w, read_element(W(row, c), 0), with_reflector[c]);
    if (row > c) in_column = plus_product(in_column, read_element(OWN(row, c), 0), with_column[c]);
  }
  scratch_a[ITEM] = in_w;
  scratch_b[ITEM] = in_column;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice > 0 || row >= rows) return;

  UNROLL for (int i = LATRD_LANES; i < ITEMS; i += LATRD_LANES) {
    in_w += scratch_a[i + lane];
    in_column += scratch_b[i + lane];
  }
  const real2 inverse = read_element(STEP_INVERSE_TAU, 0);
  const real2 conjugate_tau = isinf(inverse.x) ? (real2)(0) : divided((real2)(1, 0), inverse);
  const real2 v = row >= TOP ? read_element(OWN(row, step), 0) : (real2)(0);
  put(W(row, step), scaled(conjugated(conjugate_tau), v - in_w));
  const real2 weight =
      scaled(conjugate_tau, read_element(DOT_WITH_COLUMN(step), 0) - through_earlier);
  const real2 x = read_element(LINE(row, 0), 1) - plus_product(in_column, v, weight);
  put(LINE(row, 1), x);
  if (row <= TOP) put(AT(row, TOP), conjugated(x));
}
