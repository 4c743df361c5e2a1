// One panel of the factorisation of a symmetric or Hermitian indefinite matrix, with the pivots of
// Bunch and Kaufman, as LAPACK's lasyf computes it from the lower triangle. symmetric_panel.cl
// describes the scheme.
//
// Step j takes two launches. `lasyf_first` computes the column at position j. If its diagonal
// element is small beside its largest element, `lasyf_second` also computes the column of that
// element's row. The next `lasyf_first` then chooses among three pivots: either column's diagonal
// element, or the 2 x 2 block of both. After a 2 x 2 pivot the following step is idle. So the host
// can launch a fixed sequence of kernels, without knowing the pivots.

// The factors go to a matrix of their own, which has the sizes and the leading dimension of A. They
// are in LAPACK's product form: each column has the order of rows of its own step.
#define LASYF_ARGUMENTS SYMMETRIC_PANEL_ARGUMENTS, long factors_offset, int prefers_last
#define FACTOR(position, col) AT(factors_offset - offset + (position), col)

// The note of a column says whether it is the second of a 2 x 2 pivot.
#define IS_SECOND_OF_PAIR(step) INTEGER_AT(notes + (step)*PARTS)

// The two candidate columns, by rows. Two places alternate for the first, so that the previous
// step's can be read while the next is written. The same goes for the rows at the positions `step`
// and `step + 1`, which `later` selects.
#define FIRST_COLUMN(r, step) SPARE_COLUMN(r, 5 + (step) % 2)
#define SECOND_COLUMN(r) SPARE_COLUMN(r, 7)
#define ROW_AT(step, later) INTEGER_AT(SPARE_COLUMN(0, 8 + (step) % 2 * 2 + (later)))

// What `lasyf_second` tells the next launch: how many columns the step has computed, and the size
// and the key of the first column's largest element below the diagonal.
#define COLUMNS_COMPUTED INTEGER_AT(SPARE_COLUMN(0, 12))
#define FIRST_PEAK_SIZE (*SPARE_COLUMN(0, 13))
#define FIRST_PEAK_KEY INTEGER_AT(SPARE_COLUMN(0, 14))

// The threshold that minimises the bound on element growth: (1 + sqrt(17)) / 8.
#if STORED_BITS == 64
#define ALPHA 0.6403882032022076
#else
#define ALPHA 0.6403882032022076f
#endif

// Solves [l1 l2] D = [x1 x2] for one row's two multipliers, where D is the 2 x 2 pivot with the
// diagonal d11, d22 and the subdiagonal element d21. Dividing by d21 first, as LAPACK does, keeps
// the determinant from overflowing.
INLINE void solve_with_pair(real2 d11, real2 d21, real2 d22, real2 x1, real2 x2, int is_hermitian,
                            real2* l1, real2* l2) {
  const real2 d12 = mirrored(d21, is_hermitian);
  const real2 first = divided(d11, d12), second = divided(d22, d21);
  real2 determinant = plus_product((real2)(-1, 0), first, second);
  if (is_hermitian) determinant.y = 0;
  *l1 = divided(divided(plus_product(-x2, second, x1), determinant), d12);
  *l2 = divided(divided(plus_product(-x1, first, x2), determinant), d21);
}

// Finishes step j - 1: chooses its pivot, and stores its columns of the factors, of L and of W.
// Then computes the first candidate column of step j, unless j is `width`.
PANEL_KERNEL lasyf_first(LASYF_ARGUMENTS) {
  local PanelScratch scratch;
  BEGIN_SYMMETRIC_PANEL();
  const int k = j - 1, computed = j > 0 ? COLUMNS_COMPUTED : 0;
  const real second_peak = best_published(computed == 2, 1, work, order, width, &scratch).size;
  int position = j > 0 ? CLAMPED(POSITION(row)) : row;
  int next_row = j > 0 && j < order ? CLAMPED(ROW_AT(k, 1)) : 0;
  // A 2 x 2 pivot at the end of the previous panel has already eliminated this panel's first
  // column.
  bool is_idle = j == 0 && base > 0 && IS_SECOND_OF_PAIR(0) != 0;
  real2 second_multiplier = 0, second_unscaled = 0, newest_weight = 0;

  if (computed > 0) {
    const int first_row = CLAMPED(ROW_AT(k, 0)), key = FIRST_PEAK_KEY;
    const int second_row = row_in(key, order, prefers_last);
    const real first_peak = FIRST_PEAK_SIZE;
    const real2 d11 = read_element(FIRST_COLUMN(first_row, k), 0);
    const real2 d22 = computed == 2 ? read_element(SECOND_COLUMN(second_row), 0) : (real2)(0);
    const bool keeps =
        computed != 2 || abs1(d11) >= ALPHA * first_peak * (first_peak / second_peak);
    const bool is_pair = !keeps && j < order && !(abs1(d22) >= ALPHA * second_peak);
    const int swapped = is_pair ? j : k;
    const int partner = keeps ? k : position_in(key, order, prefers_last);
    position = after_swap(position, swapped, partner);
    if (partner == j) next_row = first_row;
    is_idle = is_pair;

    // The column of the pivot, or the first column of a 2 x 2 pivot.
    global const stored* chosen = keeps || is_pair ? FIRST_COLUMN(0, k) : SECOND_COLUMN(0);
    const real2 x = read_element(chosen + row * PARTS, 0), diagonal = keeps ? d11 : d22;
    newest_weight = read_element(chosen + next_row * PARTS, 0);
    const bool is_below = position > swapped;
    real2 multiplier = is_below && abs1(diagonal) != 0 ? divided(x, diagonal) : x;
    if (is_pair) {
      multiplier = x;
      second_multiplier = second_unscaled = read_element(SECOND_COLUMN(row), 0);
      if (is_below) {
        solve_with_pair(d11, read_element(FIRST_COLUMN(second_row, k), 0), d22, x, second_unscaled,
                        is_hermitian, &multiplier, &second_multiplier);
      }
      if (owns_row && position >= j) put(FACTOR(position, j), second_multiplier);
    }
    if (!is_below) second_multiplier = second_unscaled = 0;
    if (owns_row) {
      if (position >= k) put(FACTOR(position, k), multiplier);
      put(MULTIPLIER(row, k), is_below ? multiplier : (real2)(0));
      put(UNSCALED(row, k), is_below ? x : (real2)(0));
    }
    if (get_global_id(0) == 0) {
      PIVOT(k) = base + (is_pair ? k : partner);
      if (is_pair) PIVOT(j) = base + partner;
    }
  }
  if (owns_row) {
    put(MULTIPLIER(row, j), second_multiplier);
    put(UNSCALED(row, j), second_unscaled);
    POSITION(row) = position;
    if (position == j || position == j + 1) ROW_AT(j, position - j) = row;
  }
  if (get_global_id(0) == 0 && j < order && (j > 0 || base == 0)) IS_SECOND_OF_PAIR(j) = is_idle;

  const bool computes = !is_idle && j < width;
  for (int step = ITEM; computes && step < j; step += SYMV_ITEMS) {
    const bool is_newest = step == k && computed > 0;  // Another work-group may be storing it now.
    scratch.weights[step] = mirrored(
        is_newest ? newest_weight : read_element(UNSCALED(next_row, step), 0), is_hermitian);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  Peak own = {0, INT_MAX};
  if (computes && owns_row) {
    const real2 x = position < j ? (real2)(0)
                                 : updated_element(a, ld, work, order, row, next_row, j,
                                                   is_hermitian, scratch.weights);
    put(FIRST_COLUMN(row, j), x);
    if (position > j) update_peak(&own, abs1(x), key_of(row, position, order, prefers_last));
  }
  publish_peak(own, 0, work, order, width, &scratch);
}

// Computes the second candidate column of step j, if the first column's diagonal element is too
// small to be the pivot for certain.
PANEL_KERNEL lasyf_second(LASYF_ARGUMENTS) {
  local PanelScratch scratch;
  BEGIN_SYMMETRIC_PANEL();
  const bool is_idle = IS_SECOND_OF_PAIR(j) != 0;
  const int position = CLAMPED(POSITION(row));
  const real diagonal = is_idle ? 0 : abs1(read_element(FIRST_COLUMN(CLAMPED(ROW_AT(j, 0)), j), 0));
  const Peak first = best_published(true, 0, work, order, width, &scratch);
  const bool computes = !is_idle && diagonal < ALPHA * first.size;
  const int second_row = row_in(first.row, order, prefers_last);
  if (get_global_id(0) == 0) {
    COLUMNS_COMPUTED = is_idle ? 0 : computes ? 2 : 1;
    FIRST_PEAK_SIZE = first.size;
    FIRST_PEAK_KEY = first.row;
  }
  for (int step = ITEM; computes && step < j; step += SYMV_ITEMS)
    scratch.weights[step] = mirrored(read_element(UNSCALED(second_row, step), 0), is_hermitian);
  barrier(CLK_LOCAL_MEM_FENCE);
  Peak own = {0, INT_MAX};
  if (computes && owns_row) {
    const real2 x = position < j ? (real2)(0)
                                 : updated_element(a, ld, work, order, row, second_row, j,
                                                   is_hermitian, scratch.weights);
    put(SECOND_COLUMN(row), x);
    if (row != second_row) update_peak(&own, abs1(x), 0);
  }
  publish_peak(own, 1, work, order, width, &scratch);
}
