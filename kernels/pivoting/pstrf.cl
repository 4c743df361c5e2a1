// One panel of the Cholesky factorisation with diagonal pivoting, in the form L D L', as in
// LAPACK's pstrf. Each step takes the largest remaining diagonal element as its pivot. Only the
// pivots are kept: each column's place, and its value as the column's note. symmetric_panel.cl
// describes the scheme.

#define REMAINING_DIAGONAL(r) (*SPARE_COLUMN(r, 5))

// Eliminates the column of step j - 1, and offers candidates for the pivot of step j.
PANEL_KERNEL pstrf_step(SYMMETRIC_PANEL_ARGUMENTS) {
  local PanelScratch scratch;
  BEGIN_SYMMETRIC_PANEL();
  const int k = j - 1;
  const Peak pivot = best_published(j > 0, (j + 1) % 2, work, order, width, &scratch);
  const int pivot_row = row_in(pivot.row, order, false);
  for (int step = ITEM; step < k; step += SYMV_ITEMS)
    scratch.weights[step] = conjugated(read_element(UNSCALED(pivot_row, step), 0));
  barrier(CLK_LOCAL_MEM_FENCE);

  Peak own = {0, INT_MAX};
  if (owns_row) {
    int position = row;
    real diagonal = j > 0 ? REMAINING_DIAGONAL(row) : *AT(row, row);
    if (j > 0) {
      const int partner = position_in(pivot.row, order, false);
      position = after_swap(CLAMPED(POSITION(row)), k, partner);
      real2 x = position < j ? (real2)(0)
                             : updated_element(a, ld, work, order, row, pivot_row, k, is_hermitian,
                                               scratch.weights);
      // No element of a semidefinite matrix exceeds its largest diagonal element. One that does is
      // only rounding error, which would grow without bound.
      if (!(abs1(x) < 2 * pivot.size)) x = 0;
      const real2 multiplier = abs1(x) != 0 ? x / pivot.size : x;
      put(MULTIPLIER(row, k), multiplier);
      put(UNSCALED(row, k), x);
      diagonal -= real_dot(multiplier, x);
      if (row == 0) {
        PIVOT(k) = base + partner;
        put(notes + k * PARTS, (real2)(pivot.size, 0));
      }
    }
    put(MULTIPLIER(row, j), (real2)(0));
    put(UNSCALED(row, j), (real2)(0));
    POSITION(row) = position;
    REMAINING_DIAGONAL(row) = diagonal;
    if (position >= j) update_peak(&own, fmax(diagonal, 0), key_of(row, position, order, false));
  }
  publish_peak(own, j % 2, work, order, width, &scratch);
}
