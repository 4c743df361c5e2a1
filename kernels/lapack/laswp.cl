// Applies the row swaps that the pivots of an LU factorisation describe, as LAPACK's laswp does.

// The pivot rows, which lie in the same buffer as the matrix. Each is an int at the start of a slot
// as large as a matrix element, so the pivot of column j is PIVOTS[j * ELEMENT_WORDS].
#define PIVOTS ((global int*)(a + aux_offset * PARTS))

// The two rows that one work-item moves for a sequence of swaps: row to.x receives the old contents
// of row from.x, and row to.y those of row from.y. A negative `to` means that there is nothing to
// move.
typedef struct {
  int2 to, from;
} Moves;

// Turns `count` swaps, which LAPACK applies one after another, into moves that can all happen at
// once. Swap t exchanges row first + t with its pivot row. Work-item t follows both of those rows
// backwards through all the swaps, to find where their final contents start out. If several swaps
// touch a row, only one work-item moves it, and the others get a negative `to`.
INLINE Moves trace_swaps(global const int* pivots, int base, int rows, int first, int count,
                         local int* targets) {
  // Clamp the pivots, so that one that a faulty launch has corrupted cannot lead outside the
  // matrix. The host's check rejects such a result later.
  if (ITEM < count)
    targets[ITEM] = clamp(pivots[(first + ITEM) * ELEMENT_WORDS], base, base + rows - 1) - base;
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

// Carries out each work-item's row moves in the first `cols` columns of `a`, but in at most
// MOVED_COLUMNS. The whole work-group reads the old values before any work-item writes.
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

// Applies `count` row swaps to a matrix, or reverses them if `undoes` is set. The matrix begins, at
// `offset`, with the row of the first swap, which the pivots number as `base`. A work-group takes
// SWAPPED_COLUMNS columns, and ITEMS swaps at a time.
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
