// LU of a whole panel in one launch, by work-groups that cooperate through mailboxes. A
// work-item holds a leaf of its own row in registers. No row moves: laswp does that afterwards.

#ifdef COOP_ITEMS

INLINE void send_peak(Mailbox box, Peak peak, uint tag) {
  send_words(box, (uint4)(WORDS_OF((real2)(peak.size, 0)).xy, peak.row, 0), 3, tag);
}

INLINE Peak receive_peak(Mailbox box, uint tag) {
  const uint4 words = receive_words(box, 3, tag);
  return (Peak){VALUE_OF(words).x, words.z};
}

// Agrees on the pivot of column `col`, and gives every group that row's leaf in `top`. A peak's row
// has the number of its group in the low bits.
INLINE Peak elect(Peak own, const real2 values[COOP_LEAF], int col, Mailbox mail, uint tag,
                  local real2* top, local real* sizes, local int* places) {
  const int group = (int)get_group_id(0);
  const Peak candidate = highest(own, COOP_ITEMS, sizes, places);
  if (ITEM == 0) send_peak(PEAK_BOX(col, group), candidate, tag);
  if (own.row == candidate.row && own.row != INT_MAX) {
    UNROLL for (int i = 0; i < COOP_LEAF; ++i) top[i] = values[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ITEM < COOP_LEAF) send(ROW_BOX(col, group, ITEM), top[ITEM], tag);
  barrier(CLK_LOCAL_MEM_FENCE);  // Without it, PoCL 3.1 miscompiles the sending.
  Peak received = {0, INT_MAX};
  if (ITEM < (int)get_num_groups(0)) received = receive_peak(PEAK_BOX(col, ITEM), tag);
  const Peak winner = highest(received, COOP_ITEMS, sizes, places);
  if (ITEM < COOP_LEAF) top[ITEM] = receive(ROW_BOX(col, winner.row % MAX_GROUPS, ITEM), tag);
  return winner;
}

typedef PASTE(REAL, 4) real4;

// The pivot rows behind the leaf, as reals, so that one load serves several columns.
#define UPPER_REALS (WIDEST_PANEL * PARTS)
#define UPPER(k, col) ((local real*)upper + (k)*UPPER_REALS + (col)*PARTS)

#define SHARERS (COOP_ITEMS / WIDEST_PANEL)  // Work-items for each of those columns.

// Every group solves for the leaf's rows of U in the columns from `end` on. `origins` has the pivot
// rows that are this group's own, and -1 for the others.
INLINE void solve_upper(global stored* a, long ld, int end, int cols, Mailbox mail, uint tag,
                        local const int* origins, local const real2 (*tops)[COOP_LEAF],
                        local real4* upper) {
  const int col = ITEM % WIDEST_PANEL, sharer = ITEM / WIDEST_PANEL;
  const bool is_behind = col >= end && col < cols;
  UNROLL for (int i = 0; i < COOP_LEAF; i += SHARERS) {
    const int k = i + sharer;
    if (is_behind && origins[k] >= 0) send(UPPER_BOX(k, col), GET(origins[k], col), tag);
  }
  SYNCHRONISE();
  UNROLL for (int i = 0; i < COOP_LEAF; i += SHARERS) {
    if (is_behind) put_local(UPPER(i + sharer, col), receive(UPPER_BOX(i + sharer, col), tag));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (is_behind && sharer == 0) {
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

#define BATCH (8 / PARTS)

INLINE void update_row(global stored* a, long ld, int end, int cols,
                       const real2 multipliers[COOP_LEAF], local const real4* upper) {
  ROLLED for (int col = end; col < cols; col += BATCH) {
    real2 sums[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) sums[i] = GET(0, min(col + i, cols - 1));
    UNROLL for (int k = 0; k < COOP_LEAF; ++k) {
      local const real4* at = upper + (k * UPPER_REALS + col * PARTS) / 4;
      const real4 low = at[0], high = at[1];
      const real known[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
      UNROLL for (int i = 0; i < BATCH; ++i) {
        sums[i] = plus_product(sums[i], -multipliers[k],
                               (real2)(known[i * PARTS], known[i * PARTS + PARTS - 1]));
      }
    }
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (col + i < cols) put(AT(0, col + i), sums[i]);
    }
  }
}

// The tags from `first_tag` on, one for each column, must not be in `mail` yet.
COOP_KERNEL lu_cooperative(global stored* a, long offset, long ld, int rows, int cols,
                           long aux_offset, int base, uint first_tag, Mailbox mail) {
  local real sizes[COOP_ITEMS];
  local int places[COOP_ITEMS];
  local real2 tops[COOP_LEAF][COOP_LEAF];
  local int origins[COOP_LEAF];
  local real4 upper[COOP_LEAF * UPPER_REALS / 4];
  global int* pivots = PIVOTS;
  a += offset * PARTS;
  const int row = (int)get_global_id(0);
  int place = row < rows ? row : -1;  // Where the swaps would have put it; -1 once it was a pivot.
  ROLLED for (int first = 0; first < cols; first += COOP_LEAF) {
    const int width = place < 0 ? 0 : min(COOP_LEAF, cols - first);
    const int end = min(first + COOP_LEAF, cols);
    real2 values[COOP_LEAF];
    UNROLL for (int i = 0; i < COOP_LEAF; ++i) values[i] =
        i < width ? GET(row, first + i) : (real2)(0);
    ROLLED for (int col = first; col < end; ++col) {
      const int step = col - first;
      Peak own = {0, INT_MAX};
      if (place >= 0)
        raise_peak(&own, fmax(size_of(values[0]), 0), place * MAX_GROUPS + (int)get_group_id(0));
      local real2* top = tops[step];
      const int winner = elect(own, values, col, mail, first_tag + col, top, sizes, places).row;
      const int chosen = winner / MAX_GROUPS;
      if (row == 0) pivots[col * AUX_INTS] = base + chosen;
      if (winner % MAX_GROUPS == (int)get_group_id(0) ? place == chosen : ITEM == 0)
        origins[step] = place == chosen ? row : -1;
      place = place == chosen ? -1 : place == col ? chosen : place;
      barrier(CLK_LOCAL_MEM_FENCE);

      // Registers cannot be indexed, so the leaf turns round by one column.
      real2 multiplier = values[0];
      if (place >= 0 && size_of(top[0]) != 0) multiplier = divided(multiplier, top[0]);
      UNROLL for (int i = 1; i < COOP_LEAF; ++i) {
        const real2 rest = plus_product(values[i], -multiplier, top[i]);
        values[i - 1] = place >= 0 && step + i < COOP_LEAF ? rest : values[i];
      }
      values[COOP_LEAF - 1] = multiplier;
    }
    UNROLL for (int i = 0; i < COOP_LEAF; ++i) {
      const int step = (end + i) % COOP_LEAF;
      if (step < width) put(AT(row, first + step), values[i]);
    }
    solve_upper(a, ld, end, cols, mail, first_tag + first, origins, tops, upper);
    if (place >= 0) update_row(AT(row, 0), ld, end, cols, values, upper);
  }
}

#endif
