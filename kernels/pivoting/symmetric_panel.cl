// Code that the panels with symmetric pivoting share: lasyf.cl and pstrf.cl. Both eliminate `width`
// columns of a symmetric or Hermitian matrix A, of which the lower triangle is stored. They leave
// the multipliers L and the unscaled columns W = L D in a workspace, and only afterwards is L W'
// subtracted from the rest of A. Here ' is the transpose, conjugated if A is Hermitian.
//
// Each work-item owns one row of A. A pivot must be chosen among all rows, so every step takes a
// launch of its own: each work-group leaves its best candidate, and in the next launch all compare
// those.
//
// Swapping rows during the panel would make the work-groups wait for each other once more. So the
// rows stay where they are, and each only keeps its "position": the place that the swaps so far
// would have given it. `swap_trailing` moves them at the end.

#define PANEL_KERNEL kernel __attribute__((reqd_work_group_size(SYMV_ITEMS, 1, 1))) void

// The arguments of all kernels. The matrix has `order` rows, and begins `offset` elements into the
// buffer `a`, at row and column `base` of the whole matrix. The workspace begins at `work_offset`.
// `pivots_offset` is where this panel's pivots begin, and `notes_offset` where a second value for
// each of its columns does. `j` is the current step.
#define SYMMETRIC_PANEL_ARGUMENTS                                                          \
  global stored *a, long offset, long ld, int order, int cols, long work_offset, int base, \
      int width, long pivots_offset, long notes_offset, int is_hermitian, int j

// Declares the pointers that the macros below use, and this work-item's `row`. Work-items beyond
// the last row read that row, so that they can take part in every barrier, but they write nothing.
#define BEGIN_SYMMETRIC_PANEL()                                                       \
  global stored *work = a + work_offset * PARTS, *pivots = a + pivots_offset * PARTS, \
                *notes = a + notes_offset * PARTS;                                    \
  a += offset * PARTS;                                                                \
  const bool owns_row = (int)get_global_id(0) < order;                                \
  const int row = min((int)get_global_id(0), order - 1)

// The integer that is stored in the place of a matrix element.
#define INTEGER_AT(address) (*(global int*)(address))

// The workspace is a column-major matrix of `order` rows, which symmetric_panel_layout.hpp
// describes too. L and W have one column more than `width`, for a 2 x 2 pivot that begins in the
// last column.
#define WORK(r, c) (work + ((r) + (long)(c)*order) * PARTS)
#define MULTIPLIER(r, c) WORK(r, c)
#define UNSCALED(r, c) WORK(r, width + 1 + (c))
#define SPARE_COLUMN(r, c) WORK(r, 2 * width + 2 + (c))
#define POSITION(r) INTEGER_AT(SPARE_COLUMN(r, 0))
// Each work-group's best candidate, in one of two sets.
#define PEAK_SIZE(set, group) (*SPARE_COLUMN(group, 1 + (set)))
#define PEAK_KEY(set, group) INTEGER_AT(SPARE_COLUMN(group, 3 + (set)))

#define PIVOT(step) INTEGER_AT(pivots + (step)*PARTS)

// Every index that comes from memory is clamped, so that no fault can lead outside the matrix.
#define CLAMPED(index) clamp((index), 0, order - 1)

// The `row` of a Peak is a key that holds both a row's position and the row itself. A row that is
// not at its own position has been displaced from the panel's first rows, so its index is small.
// Of equal candidates the lowest key wins, which is the first position unless `prefers_last`.
#define KEY_ROWS 128
INLINE int key_of(int row, int position, int order, bool prefers_last) {
  return (prefers_last ? order - 1 - position : position) * KEY_ROWS +
         (row == position ? KEY_ROWS - 1 : row % KEY_ROWS);
}
INLINE int position_in(int key, int order, bool prefers_last) {
  return CLAMPED(prefers_last ? order - 1 - key / KEY_ROWS : key / KEY_ROWS);
}
INLINE int row_in(int key, int order, bool prefers_last) {
  return key % KEY_ROWS == KEY_ROWS - 1 ? position_in(key, order, prefers_last)
                                        : CLAMPED(key % KEY_ROWS);
}

// The position of a row after the rows at the positions `one` and `other` have been swapped.
INLINE int after_swap(int position, int one, int other) {
  return position == one ? other : position == other ? one : position;
}

// The value of the element across the diagonal from one that holds `value`.
INLINE real2 mirrored(real2 value, int is_hermitian) {
  return is_hermitian ? conjugated(value) : value;
}

// The local memory of a panel's work-group. `weights` holds a row of W', for `updated_element`.
typedef struct {
  real sizes[SYMV_ITEMS];
  int keys[SYMV_ITEMS];
  real2 weights[KEY_ROWS];
} PanelScratch;

// Leaves the work-group's best candidate in the workspace. The whole work-group must call this.
INLINE void publish_peak(Peak own, int set, global stored* work, int order, int width,
                         local PanelScratch* scratch) {
  const Peak best = highest_in_group(own, SYMV_ITEMS, scratch->sizes, scratch->keys);
  if (ITEM == 0) {
    PEAK_SIZE(set, get_group_id(0)) = best.size;
    PEAK_KEY(set, get_group_id(0)) = best.row;
  }
}

// Returns the best of the candidates that the previous launch has published, if `are_published`.
// The whole work-group must call this.
INLINE Peak best_published(bool are_published, int set, global stored* work, int order, int width,
                           local PanelScratch* scratch) {
  Peak own = {0, INT_MAX};
  const int groups = are_published ? (int)get_num_groups(0) : 0;
  for (int group = ITEM; group < groups; group += SYMV_ITEMS)
    update_peak(&own, PEAK_SIZE(set, group), PEAK_KEY(set, group));
  return highest_in_group(own, SYMV_ITEMS, scratch->sizes, scratch->keys);
}

// Returns element (row, col) of A, from whichever side of the diagonal holds it.
INLINE real2 symmetric_element(global const stored* a, long ld, int row, int col,
                               int is_hermitian) {
  const real2 value = GET(max(row, col), min(row, col));
  return row < col ? mirrored(value, is_hermitian) : value;
}

// Returns element (row, col) of A - L W', with the first `steps` columns of L. `weights` must hold
// row `col` of W, mirrored.
INLINE real2 updated_element(global const stored* a, long ld, global const stored* work, int order,
                             int row, int col, int steps, int is_hermitian,
                             local const real2* weights) {
  const real2 original = symmetric_element(a, ld, row, col, is_hermitian);
  CompensatedSum sum = EMPTY_SUM;
  ADD_UP_IN_RUNS(sum, step, 0, 1, steps,
                 plus_product(sum.run, read_element(MULTIPLIER(row, step), 0), weights[step]));
  real2 value = original - sum.value;
  if (is_hermitian && row == col) value.y = 0;
  return value;
}

// Carries out the panel's swaps in the trailing matrix, and in its rows of L and W. The only rows
// that arrive there are ones that were displaced from the panel's first rows. So all elements to be
// read lie in the panel's own columns, and all to be written lie behind those. The second dimension
// of the launch selects a displaced row. `may_overhang` says that the panel's last pivot may be 2
// x 2.
PANEL_KERNEL swap_trailing(SYMMETRIC_PANEL_ARGUMENTS, int may_overhang) {
  local int positions[KEY_ROWS];
  BEGIN_SYMMETRIC_PANEL();
  const int eliminated = width + (may_overhang && INTEGER_AT(notes + width * PARTS) != 0 ? 1 : 0);
  for (int i = ITEM; i < eliminated; i += SYMV_ITEMS) positions[i] = CLAMPED(POSITION(i));
  barrier(CLK_LOCAL_MEM_FENCE);
  const int displaced = (int)get_group_id(1);
  if (displaced >= eliminated || positions[displaced] < eliminated) return;
  const int target = positions[displaced];
  for (int col = (int)get_global_id(0); col < 2 * width + 2; col += (int)get_global_size(0))
    put(WORK(target, col), read_element(WORK(displaced, col), 0));

  int source = row;
  for (int i = 0; i < eliminated; ++i) source = positions[i] == row ? i : source;
  // An element in the row and the column of two displaced rows is written by only one of them.
  if (!owns_row || row < eliminated || (source != row && row < target)) return;
  const real2 value = symmetric_element(a, ld, source, displaced, is_hermitian);
  put(AT(max(row, target), min(row, target)), row < target ? mirrored(value, is_hermitian) : value);
}
