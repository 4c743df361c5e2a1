// The LU factorisation of a whole panel in one launch, by work-groups that exchange messages while
// they run (see mailbox.cl). Each work-item owns one row, and holds that row's part of the current
// leaf (a block of COOP_LEAF columns) in registers. The kernel only records the pivots and moves no
// rows: a launch of laswp does that afterwards.

#ifdef COOP_ITEMS

// send_peak and receive_peak pass a pivot candidate between work-groups, as a message of three
// words: two for its magnitude and one for its row.
INLINE void send_peak(Mailbox box, Peak peak, uint tag) {
  send_words(box, (uint4)(WORDS_OF((real2)(peak.size, 0)).xy, peak.row, 0), 3, tag);
}

INLINE Peak receive_peak(Mailbox box, uint tag) {
  const uint4 words = receive_words(box, 3, tag);
  return (Peak){VALUE_OF(words).x, words.z};
}

// All work-groups call this function to agree on the pivot of column `col`. Each publishes its best
// candidate and that row's `values`, and reads the candidates of all groups. The winning row's
// values end up in every group's `top`. The `row` of these Peaks is row * MAX_GROUPS + work-group,
// so that it also says which group holds the row.
INLINE Peak choose_pivot(Peak own, const real2 values[COOP_LEAF], int col, Mailbox mail, uint tag,
                         local real2* top, local real* sizes, local int* peak_rows) {
  const int group = (int)get_group_id(0);
  const Peak candidate = highest_in_group(own, COOP_ITEMS, sizes, peak_rows);
  if (ITEM == 0) send_peak(PEAK_BOX(col, group), candidate, tag);
  if (own.row == candidate.row && own.row != INT_MAX) {
    UNROLL for (int i = 0; i < COOP_LEAF; ++i) top[i] = values[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ITEM < COOP_LEAF) send(ROW_BOX(col, group, ITEM), top[ITEM], tag);
  // Without the next barrier, PoCL 3.1 miscompiles the `send` above.
  barrier(CLK_LOCAL_MEM_FENCE);
  Peak received = {0, INT_MAX};
  if (ITEM < (int)get_num_groups(0)) received = receive_peak(PEAK_BOX(col, ITEM), tag);
  const Peak winner = highest_in_group(received, COOP_ITEMS, sizes, peak_rows);
  if (ITEM < COOP_LEAF) top[ITEM] = receive(ROW_BOX(col, winner.row % MAX_GROUPS, ITEM), tag);
  return winner;
}

typedef PASTE(REAL, 4) real4;

// `upper` holds the current leaf's rows of U in local memory, for the columns to the right of the
// leaf. UPPER(k, col) is the address of one element. The rows are arrays of plain reals, so that
// one vector load fetches several columns.
#define UPPER_REALS (WIDEST_PANEL * PARTS)
#define UPPER(k, col) ((local real*)upper + (k)*UPPER_REALS + (col)*PARTS)

// The number of work-items that solve_upper assigns to each column of the panel.
#define ITEMS_PER_COLUMN (COOP_ITEMS / WIDEST_PANEL)

// Computes the leaf's rows of U in the columns from `end` on, and leaves them in `upper`. The
// groups first exchange their pivot rows, and then each group does the same triangular solve.
// origins[k] is the row that holds the leaf's pivot k if this group owns that row, and otherwise
// -1. tops[i] is the leaf's part of pivot row i, rotated left by i columns.
INLINE void solve_upper(global stored* a, long ld, int end, int cols, Mailbox mail, uint tag,
                        local const int* origins, local const real2 (*tops)[COOP_LEAF],
                        local real4* upper) {
  const int col = ITEM % WIDEST_PANEL, sharer = ITEM / WIDEST_PANEL;
  const bool is_right_of_leaf = col >= end && col < cols;
  UNROLL for (int i = 0; i < COOP_LEAF; i += ITEMS_PER_COLUMN) {
    const int k = i + sharer;
    if (is_right_of_leaf && origins[k] >= 0) send(UPPER_BOX(k, col), GET(origins[k], col), tag);
  }
  SYNCHRONISE();
  UNROLL for (int i = 0; i < COOP_LEAF; i += ITEMS_PER_COLUMN) {
    if (is_right_of_leaf)
      put_local(UPPER(i + sharer, col), receive(UPPER_BOX(i + sharer, col), tag));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (is_right_of_leaf && sharer == 0) {
    real2 solved[COOP_LEAF];
    UNROLL for (int i = 0; i < COOP_LEAF; ++i) {
      solved[i] = get_local(UPPER(i, col));
      UNROLL for (int k = 0; k < COOP_LEAF; ++k) {
        if (k < i) solved[i] = plus_product(solved[i], -tops[i][COOP_LEAF - i + k], solved[k]);
      }
      put_local(UPPER(i, col), solved[i]);
      if (origins[i] >= 0) put(AT(origins[i], col), solved[i]);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// The number of columns that update_row updates at a time: eight reals, which are two real4 loads.
#define BATCH_COLS (8 / PARTS)

// Updates the row at `a` in the columns from `end` on: subtracts the row's `multipliers`, which are
// its elements of L in the current leaf, times the leaf's rows of U in `upper`.
INLINE void update_row(global stored* a, long ld, int end, int cols,
                       const real2 multipliers[COOP_LEAF], local const real4* upper) {
  ROLLED for (int col = end; col < cols; col += BATCH_COLS) {
    real2 sums[BATCH_COLS];
    UNROLL for (int i = 0; i < BATCH_COLS; ++i) sums[i] = GET(0, min(col + i, cols - 1));
    UNROLL for (int k = 0; k < COOP_LEAF; ++k) {
      local const real4* at = upper + (k * UPPER_REALS + col * PARTS) / 4;
      const real4 low = at[0], high = at[1];
      const real known[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
      UNROLL for (int i = 0; i < BATCH_COLS; ++i) {
        sums[i] = plus_product(sums[i], -multipliers[k],
                               (real2)(known[i * PARTS], known[i * PARTS + PARTS - 1]));
      }
    }
    UNROLL for (int i = 0; i < BATCH_COLS; ++i) {
      if (col + i < cols) put(AT(0, col + i), sums[i]);
    }
  }
}

// Factorises a whole panel, with one work-item for each row. The messages about column j carry the
// tag first_tag + j. None of those tags may be left in `mail` from an earlier launch.
COOP_KERNEL lu_cooperative(global stored* a, long offset, long ld, int rows, int cols,
                           long aux_offset, int base, uint first_tag, Mailbox mail) {
  local real sizes[COOP_ITEMS];
  local int peak_rows[COOP_ITEMS];
  local real2 tops[COOP_LEAF][COOP_LEAF];
  local int origins[COOP_LEAF];
  local real4 upper[COOP_LEAF * UPPER_REALS / 4];
  global int* pivots = PIVOTS;
  a += offset * PARTS;
  const int row = (int)get_global_id(0);
  // The position that this work-item's row would have if the swaps so far had been carried out. It
  // is -1 once the row has been a pivot row, and for work-items beyond the last row.
  int swapped_row = row < rows ? row : -1;
  ROLLED for (int first = 0; first < cols; first += COOP_LEAF) {
    const int width = swapped_row < 0 ? 0 : min(COOP_LEAF, cols - first);
    const int end = min(first + COOP_LEAF, cols);
    real2 values[COOP_LEAF];
    UNROLL for (int i = 0; i < COOP_LEAF; ++i) values[i] =
        i < width ? GET(row, first + i) : (real2)(0);
    ROLLED for (int col = first; col < end; ++col) {
      const int step = col - first;
      Peak own = {0, INT_MAX};
      if (swapped_row >= 0)
        update_peak(&own, fmax(abs1(values[0]), 0),
                    swapped_row * MAX_GROUPS + (int)get_group_id(0));
      local real2* top = tops[step];
      const int winner =
          choose_pivot(own, values, col, mail, first_tag + col, top, sizes, peak_rows).row;
      const int chosen = winner / MAX_GROUPS;
      if (row == 0) pivots[col * ELEMENT_WORDS] = base + chosen;
      if (winner % MAX_GROUPS == (int)get_group_id(0) ? swapped_row == chosen : ITEM == 0)
        origins[step] = swapped_row == chosen ? row : -1;
      swapped_row = swapped_row == chosen ? -1 : swapped_row == col ? chosen : swapped_row;
      barrier(CLK_LOCAL_MEM_FENCE);

      // Eliminate this column. Registers cannot be indexed by a loop variable, so `values` is
      // rotated left by one: the next column moves to index 0, and the multiplier goes to the end.
      real2 multiplier = values[0];
      if (swapped_row >= 0 && abs1(top[0]) != 0) multiplier = divided(multiplier, top[0]);
      UNROLL for (int i = 1; i < COOP_LEAF; ++i) {
        const real2 rest = plus_product(values[i], -multiplier, top[i]);
        values[i - 1] = swapped_row >= 0 && step + i < COOP_LEAF ? rest : values[i];
      }
      values[COOP_LEAF - 1] = multiplier;
    }
    UNROLL for (int i = 0; i < COOP_LEAF; ++i) {
      const int step = (end + i) % COOP_LEAF;
      if (step < width) put(AT(row, first + step), values[i]);
    }
    solve_upper(a, ld, end, cols, mail, first_tag + first, origins, tops, upper);
    if (swapped_row >= 0) update_row(AT(row, 0), ld, end, cols, values, upper);
  }
}

#endif
