// LU with partial pivoting. A column's entry in `aux` is the row, in the whole matrix, that it took
// its pivot from.

// One pass over the rows serves each column: it scales, eliminates, and seeks the next pivot.
GROUP_KERNEL lu_leaf(PANEL_ARGUMENTS) {
  local real sizes[ITEMS];
  local int places[ITEMS];
  local real2 pivot_row[LEAF];
  global int* pivots = PIVOTS;
  a += offset * PARTS;
  const int end = min(first + LEAF, cols);
  Peak peak = {-1, first};
  for (int row = first + ITEM; row < rows; row += ITEMS)
    raise_peak(&peak, size_of(GET(row, first)), row);
  ROLLED for (int j = first; j < end; ++j) {
    const int chosen = highest(peak, ITEMS, sizes, places).row;
    if (ITEM == 0) pivots[j * AUX_INTS] = base + chosen;
    if (first + ITEM < end) {
      const real2 rising = GET(chosen, first + ITEM);
      put(AT(chosen, first + ITEM), GET(j, first + ITEM));
      put(AT(j, first + ITEM), rising);
      pivot_row[ITEM] = rising;
    }
    SYNCHRONISE();
    local const real2* top = pivot_row + (j - first);
    peak.size = -1;
    peak.row = j + 1;
    ROLLED for (int row = j + 1 + ITEM; row < rows; row += ITEMS) {
      real2 values[LEAF];
      UNROLL for (int i = 0; i < LEAF; ++i) values[i] = j + i < end ? GET(row, j + i) : (real2)(0);
      if (size_of(top[0]) != 0) values[0] = divided(values[0], top[0]);
      put(AT(row, j), values[0]);
      UNROLL for (int i = 1; i < LEAF; ++i) {
        if (j + i < end)
          put(AT(row, j + i), values[i] = plus_product(values[i], -values[0], top[i]));
      }
      raise_peak(&peak, size_of(values[1]), row);
    }
  }
}

// Columns before the leaf only have their rows swapped.
GROUP_KERNEL lu_apply(PANEL_ARGUMENTS) {
  local int targets[LEAF];
  global const int* pivots = PIVOTS;
  a += offset * PARTS;
  const int width = min(LEAF, cols - first);
  const int col = (int)get_group_id(0) + ((int)get_group_id(0) < first ? 0 : width);
  move_rows(AT(0, col), 1, ld, 1, trace_swaps(pivots, base, rows, first, width, targets));
  SYNCHRONISE();
  // A leaf with a column behind it is a whole one.
  const bool is_behind = col > first;
  real2 solved[LEAF];
  UNROLL for (int i = 0; i < LEAF; ++i) solved[i] = is_behind ? GET(first + i, col) : (real2)(0);
  SYNCHRONISE();
  if (!is_behind) return;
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
