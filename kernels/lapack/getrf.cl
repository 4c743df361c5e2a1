// LU with partial pivoting. A column's entry in `aux` is the row, in the whole matrix, that it took
// its pivot from.

#define PIVOTS ((global int*)(a + aux_offset * PARTS))

// Two rows that a run of swaps changes, and where their new values come from.
typedef struct {
  int2 to, from;
} Moves;

// Following each row back through `count` swaps lets all rows move at once. Swap t exchanges row
// `first + t` with its pivot row. A negative `to` means that another work-item has that row.
INLINE Moves trace_swaps(global const int* pivots, int base, int rows, int first, int count,
                         local int* targets) {
  // A pivot that a faulty launch has spoilt must not lead outside the matrix. The host's check
  // rejects it.
  if (ITEM < count)
    targets[ITEM] = clamp(pivots[(first + ITEM) * AUX_INTS], base, base + rows - 1) - base;
  barrier(CLK_LOCAL_MEM_FENCE);
  Moves moves = {(int2)(-1), (int2)(-1)};
  if (ITEM < count) {
    moves.to = moves.from = (int2)(first + ITEM, targets[ITEM]);
    if (moves.to.y < first + count) moves.to.y = -1;
    for (int t = count - 1; t >= 0; --t) {
      const int2 row = first + t, target = targets[t];
      if (t > ITEM && target.y == moves.to.y) moves.to.y = -1;
      moves.from = select(select(moves.from, row, moves.from == target), target, moves.from == row);
    }
  }
  return moves;
}

#define MOVED_COLUMNS 4

INLINE void move_rows(global stored* a, long row_stride, long ld, int cols, Moves moves) {
  const long2 from = convert_long2(moves.from) * row_stride,
              to = convert_long2(moves.to) * row_stride;
  real2 values[MOVED_COLUMNS][2];
  UNROLL for (int col = 0; col < MOVED_COLUMNS; ++col) {
    values[col][0] = col < cols && to.x >= 0 ? GET(from.x, col) : (real2)(0);
    values[col][1] = col < cols && to.y >= 0 ? GET(from.y, col) : (real2)(0);
  }
  SYNCHRONISE();
  UNROLL for (int col = 0; col < MOVED_COLUMNS; ++col) {
    if (col < cols && to.x >= 0) put(AT(to.x, col), values[col][0]);
    if (col < cols && to.y >= 0) put(AT(to.y, col), values[col][1]);
  }
}

// Applies `count` swaps, or takes them back. Here `a` begins at the row of the first, in any
// column.
GROUP_KERNEL laswp(global stored* a, long offset, long ld, int rows, int cols, long aux_offset,
                   int base, int count, long row_stride, int undoes) {
  local int targets[ITEMS];
  global const int* pivots = PIVOTS;
  const int begin = (int)get_group_id(0) * SWAPPED_COLUMNS;
  a += offset * PARTS;
  ROLLED for (int done = 0; done < count; done += ITEMS) {
    const int first = undoes ? (count - 1) / ITEMS * ITEMS - done : done;
    Moves moves = trace_swaps(pivots, base, rows, first, min(ITEMS, count - first), targets);
    if (undoes) moves = (Moves){select(moves.from, (int2)(-1), moves.to < 0), moves.to};
    ROLLED for (int col = begin; col < begin + SWAPPED_COLUMNS; col += MOVED_COLUMNS) {
      move_rows(AT(0, min(col, cols - 1)), row_stride, ld, cols - col, moves);
    }
    SYNCHRONISE();
  }
}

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
