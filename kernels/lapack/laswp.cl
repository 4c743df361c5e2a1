// Swaps rows as the pivots of an LU factorisation say, as LAPACK's laswp does.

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
