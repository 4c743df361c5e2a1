// The Householder QR factorisation of a panel whose columns are too long for one work-group. The
// rows are divided into slices, and each column takes two launches. In the first, the work-groups
// add up their slices. In the second, each work-group combines all those sums into the same
// reflector, and applies it to its own slice. The end of a launch is the only synchronisation, so
// unlike the cooperative kernels these run on any device.

// `first` is the current column here. The workspace begins `work_offset` elements into `a`.
#define TALL_ARGUMENTS PANEL_ARGUMENTS, long work_offset, int slices

// The workspace has slices + 1 rows and cols + 1 columns. SLICE_SUM is one slice's part of the dot
// product of the current column with column `col`, below the diagonal. SLICE_PEAK is the largest
// element of the current column in that slice. TOP is a copy of the diagonal's row, which one
// work-group overwrites while the others still need it.
#define SLICE_SUM(slice, col) (work + ((slice) + (col) * (long)(slices + 1)) * PARTS)
#define SLICE_PEAK(slice) SLICE_SUM(slice, cols)
#define TOP(col) SLICE_SUM(slices, col)

// The first row of a slice, leaving out the diagonal's row and those above it.
#define SLICE_BEGIN(slice) max(first + 1, (int)((long)(slice)*rows / slices))

// Takes the sums for column `first`. There is a work-group for each slice and each LEAF of the
// columns from `first` on, and a team for each of those columns.
GROUP_KERNEL qr_tall_sums(TALL_ARGUMENTS) {
  local real sizes[ITEMS];
  local int peak_rows[ITEMS];
  local real2 sums[ITEMS];
  global stored* work = a + work_offset * PARTS;
  a += offset * PARTS;
  const int slice = (int)get_group_id(0) % slices;
  const int col = first + (int)get_group_id(0) / slices * LEAF + TEAM;
  const int begin = SLICE_BEGIN(slice), end = SLICE_BEGIN(slice + 1);
  Peak peak = {0, 0};
  for (int row = begin + ITEM; row < end; row += ITEMS)
    update_peak(&peak, abs1(GET(row, first)), 0);
  const real largest = highest_in_group(peak, ITEMS, sizes, peak_rows).size;
  const real scale = scale_for(largest);
  add_up_teams(partial_dot(AT(0, first), scale, AT(0, col), col == first ? scale : 1, begin,
                           col < cols ? end : 0),
               sums);
  if (TEAM_ITEM == 0 && col < cols) {
    put(SLICE_SUM(slice, col), sums[ITEM]);
    if (slice == 0) put(TOP(col), GET(first, col));
    if (col == first) put(SLICE_PEAK(slice), (real2)(largest, 0));
  }
}

// Makes the reflector of column `first`, and applies it to the panel's later columns. There is a
// work-group for each slice.
GROUP_KERNEL qr_tall_reflect(TALL_ARGUMENTS) {
  local real sizes[ITEMS];
  local int peak_rows[ITEMS];
  local real2 sums[ITEMS], totals[WIDEST_PANEL], weights[WIDEST_PANEL];
  global const stored* work = a + work_offset * PARTS;
  global stored* aux = a + aux_offset * PARTS;
  a += offset * PARTS;
  const int own_slice = (int)get_group_id(0);
  Peak peak = {0, 0};
  for (int slice = ITEM; slice < slices; slice += ITEMS) update_peak(&peak, *SLICE_PEAK(slice), 0);
  const real below = highest_in_group(peak, ITEMS, sizes, peak_rows).size;
  const real2 alpha = read_element(TOP(first), 0);
  const bool is_identity = below == 0 && alpha.y == 0;
  const real size = is_identity ? 1 : fmax(below, abs1(alpha)), scale = scale_for(size);

  ROLLED for (int leaf = first; leaf < cols; leaf += LEAF) {
    const int col = leaf + TEAM;
    CompensatedSum sum = EMPTY_SUM;
    ADD_UP_IN_RUNS(sum, slice, TEAM_ITEM, TEAM_ITEMS, col < cols ? slices : 0,
                   sum.run + rescaled(read_element(SLICE_SUM(slice, col), 0), col - first,
                                      *SLICE_PEAK(slice), size));
    add_up_teams(sum.value, sums);
    if (TEAM_ITEM == 0 && col < cols) totals[col] = sums[ITEM];
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // weights[col] is the multiple of the Householder vector that is subtracted from that column.
  const Reflector reflector = reflector_for(alpha * scale, totals[first].x, is_identity);
  for (int col = first + 1 + ITEM; col < cols; col += ITEMS) {
    const real2 top = read_element(TOP(col), 0);
    weights[col] = scaled(conjugated(reflector.tau),
                          plus_product(top, conjugated(reflector.factor), totals[col]));
    if (own_slice == 0) put(AT(first, col), top - weights[col]);
  }
  if (own_slice == 0 && ITEM == 0) {
    put(AT(first, first), (real2)(reflector.beta / scale, 0));
    put_tau(aux, first, reflector.tau);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int end = SLICE_BEGIN(own_slice + 1);
  ROLLED for (int row = SLICE_BEGIN(own_slice) + ITEM; row < end; row += ITEMS) {
    const real2 v = scaled(reflector.factor, GET(row, first) * scale);
    put(AT(row, first), v);
    // A leaf's elements are all loaded before any is stored, so that the loads overlap.
    ROLLED for (int leaf = first + 1; leaf < cols; leaf += LEAF) {
      real2 values[LEAF];
      UNROLL for (int i = 0; i < LEAF; ++i) values[i] =
          leaf + i < cols ? GET(row, leaf + i) : (real2)(0);
      UNROLL for (int i = 0; i < LEAF; ++i) {
        if (leaf + i < cols) put(AT(row, leaf + i), plus_product(values[i], -v, weights[leaf + i]));
      }
    }
  }
}
