// The LU factorisation of a panel, with partial pivoting, in leaves (blocks of LEAF columns). The
// pivot that is stored for each column is the zero-based row, in the whole matrix, that was swapped
// with the diagonal's row.

// Factorises the leaf of up to LEAF columns that begins at column `first`, as one work-group. Each
// column takes a single pass over the rows, which divides by the pivot, updates the leaf's later
// columns, and searches the next column for its pivot.
GROUP_KERNEL lu_leaf(PANEL_ARGUMENTS) {
  local real sizes[ITEMS];
  local int peak_rows[ITEMS];
  local real2 pivot_row[LEAF];
  global int* pivots = PIVOTS;
  a += offset * PARTS;
  const int end = min(first + LEAF, cols);
  Peak peak = {-1, first};
  for (int row = first + ITEM; row < rows; row += ITEMS)
    update_peak(&peak, abs1(GET(row, first)), row);
  ROLLED for (int j = first; j < end; ++j) {
    const int chosen = highest_in_group(peak, ITEMS, sizes, peak_rows).row;
    if (ITEM == 0) pivots[j * ELEMENT_WORDS] = base + chosen;
    if (first + ITEM < end) {
      const real2 pivot_row_element = GET(chosen, first + ITEM);
      put(AT(chosen, first + ITEM), GET(j, first + ITEM));
      put(AT(j, first + ITEM), pivot_row_element);
      pivot_row[ITEM] = pivot_row_element;
    }
    SYNCHRONISE();
    local const real2* top = pivot_row + (j - first);
    peak.size = -1;
    peak.row = j + 1;
    ROLLED for (int row = j + 1 + ITEM; row < rows; row += ITEMS) {
      real2 values[LEAF];
      UNROLL for (int i = 0; i < LEAF; ++i) values[i] = j + i < end ? GET(row, j + i) : (real2)(0);
      if (abs1(top[0]) != 0) values[0] = divided(values[0], top[0]);
      put(AT(row, j), values[0]);
      UNROLL for (int i = 1; i < LEAF; ++i) {
        if (j + i < end)
          put(AT(row, j + i), values[i] = plus_product(values[i], -values[0], top[i]));
      }
      update_peak(&peak, abs1(values[1]), row);
    }
  }
}

// Applies a factorised leaf (LEAF columns from `first`) to the panel's other columns, with one
// work-group for each. Columns to the left of the leaf only have their rows swapped. Columns to its
// right are also solved with the leaf's unit lower triangle, and updated below that.
GROUP_KERNEL lu_apply(PANEL_ARGUMENTS) {
  local int targets[LEAF];
  global const int* pivots = PIVOTS;
  a += offset * PARTS;
  const int width = min(LEAF, cols - first);
  const int col = (int)get_group_id(0) + ((int)get_group_id(0) < first ? 0 : width);
  move_rows(AT(0, col), 1, ld, 1, trace_swaps(pivots, base, rows, first, width, targets));
  SYNCHRONISE();
  // Only the panel's last leaf can be narrower than LEAF, and no column lies to the right of that
  // one. So the code below can assume a leaf of full width.
  const bool is_right_of_leaf = col > first;
  real2 solved[LEAF];
  UNROLL for (int i = 0; i < LEAF; ++i) solved[i] =
      is_right_of_leaf ? GET(first + i, col) : (real2)(0);
  SYNCHRONISE();
  if (!is_right_of_leaf) return;
  UNROLL for (int i = 1; i < LEAF; ++i) {
    UNROLL for (int k = 0; k < i; ++k) {
      solved[i] = plus_product(solved[i], -GET(first + i, first + k), solved[k]);
    }
    if (ITEM == i) put(AT(first + i, col), solved[i]);
  }
  ROLLED for (int row = first + LEAF + ITEM; row < rows; row += ITEMS) {
    real2 value = GET(row, col);
    UNROLL for (int k = 0; k < LEAF; ++k) value =
        plus_product(value, -GET(row, first + k), solved[k]);
    put(AT(row, col), value);
  }
}
