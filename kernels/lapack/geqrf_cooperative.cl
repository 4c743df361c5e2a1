// The QR factorisation of one leaf (a block of LEAF columns), like qr_leaf in geqrf.cl, but by many
// work-groups that exchange messages while they run (see mailbox.cl). Each work-item holds one row
// of the leaf in registers. Each column needs a single exchange, which gives both its norm and its
// dot products with the leaf's other columns. In every work-group, one warp adds up each of those
// LEAF sums.

#ifdef COOP_ITEMS

#define WARP_ITEMS (COOP_ITEMS / LEAF)
// The largest number of work-groups whose messages one lane of a warp has to receive.
#define GROUPS_PER_LANE (MAX_GROUPS / WARP_ITEMS)

// warp_sum_or_max returns to every lane the sum of `own` over its warp, or the maximum if `is_max`.
// NVIDIA's version uses shuffles. The portable one goes through `scratch`, and has barriers, so the
// whole work-group must call it.
#ifdef __NV_CL_C_VERSION
INLINE real warp_sum_or_max(real own, const bool is_max, local real* scratch) {
  UNROLL for (int distance = 16; distance > 0; distance /= 2) {
    uint4 words = WORDS_OF((real2)(own, 0));
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(words.x) : "r"(distance));
    if (STORED_BITS == 64)
      asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(words.y) : "r"(distance));
    own = is_max ? fmax(own, VALUE_OF(words).x) : own + VALUE_OF(words).x;
  }
  return own;
}
#else
INLINE real warp_sum_or_max(real own, const bool is_max, local real* scratch) {
  scratch[ITEM] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  own = 0;
  ROLLED for (int i = 0; i < WARP_ITEMS; ++i) {
    const real other = scratch[ITEM / WARP_ITEMS * WARP_ITEMS + i];
    own = is_max ? fmax(own, other) : own + other;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return own;
}
#endif

// Returns to every lane the sum of a real or complex element over its warp.
INLINE real2 sum_of_warp(real2 own, local real* scratch) {
  const real first = warp_sum_or_max(own.x, false, scratch);
  return (real2)(first, PARTS == 2 ? warp_sum_or_max(own.y, false, scratch) : 0);
}

// Factorises the leaf that begins at column `first`, with one work-item for each row. The messages
// about column j of the panel carry the tag first_tag + j. None of those tags may be left in `mail`
// from an earlier launch.
COOP_KERNEL qr_cooperative(PANEL_ARGUMENTS, uint first_tag, Mailbox mail) {
  local real sizes[COOP_ITEMS], terms[LEAF][COOP_ITEMS * PARTS], largest;
  local int peak_rows[COOP_ITEMS];
  local real2 totals[LEAF], tops[LEAF];
  global stored* aux = a + aux_offset * PARTS;
  a += offset * PARTS;
  const int group = (int)get_group_id(0), row = first + (int)get_global_id(0);
  const int warp = ITEM / WARP_ITEMS, lane = ITEM % WARP_ITEMS, width = min(LEAF, cols - first);
  real2 values[LEAF];
  UNROLL for (int i = 0; i < LEAF; ++i) values[i] =
      i < width && row < rows ? GET(row, first + i) : (real2)(0);

  ROLLED for (int step = 0; step < width; ++step) {
    const int j = first + step;
    const uint tag = first_tag + j;
    const real2 own = row > j ? values[0] : (real2)(0);
    const real peak =
        highest_in_group((Peak){fmax(abs1(own), 0), 0}, COOP_ITEMS, sizes, peak_rows).size;
    const real2 lead = own * scale_for(peak);
    UNROLL for (int i = 0; i < LEAF; ++i) {
      put_local(terms[i] + ITEM * PARTS,
                plus_product((real2)(0), conjugated(lead), i == 0 ? lead : values[i]));
      if (row == j) tops[i] = values[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    real2 sum = 0;
    UNROLL for (int i = 0; i < LEAF; ++i) sum +=
        get_local(terms[warp] + (lane + i * WARP_ITEMS) * PARTS);
    sum = sum_of_warp(sum, sizes);
    // Lane 0 of each warp sends the warp's sum, and lane 1 its element of the diagonal's row, which
    // is meaningful only in the first work-group. Work-item 2 sends the group's largest magnitude.
    const Mailbox box = lane < 2 ? ROW_BOX(j, group, lane * LEAF + warp) : PEAK_BOX(j, group);
    if (lane < 2 || ITEM == 2)
      send(box, lane == 0 ? sum : lane == 1 ? tops[warp] : (real2)(peak, 0), tag);
    barrier(CLK_LOCAL_MEM_FENCE);

    // Each warp collects its sum from all work-groups, and adds them up at a common scale.
    const real2 top = receive(ROW_BOX(j, 0, LEAF + warp), tag);
    real2 peaks[GROUPS_PER_LANE], sums[GROUPS_PER_LANE];
    real below = 0;
    UNROLL for (int i = 0; i < GROUPS_PER_LANE; ++i) {
      const int other = lane + i * WARP_ITEMS;
      peaks[i] = sums[i] = 0;
      if (other < (int)get_num_groups(0))
        receive_two(PEAK_BOX(j, other), ROW_BOX(j, other, warp), tag, &peaks[i], &sums[i]);
      below = fmax(below, peaks[i].x);
    }
    below = warp_sum_or_max(below, true, sizes);
    sum = 0;
    UNROLL for (int i = 0; i < GROUPS_PER_LANE; ++i) {
      if (i * WARP_ITEMS < (int)get_num_groups(0))
        sum += rescaled(sums[i], warp, peaks[i].x, below);
    }
    sum = sum_of_warp(sum, sizes);
    if (lane == 0) {
      totals[warp] = sum;
      tops[warp] = top;
    }
    if (ITEM == 0) largest = below;
    barrier(CLK_LOCAL_MEM_FENCE);

    // Every work-item now computes the same reflector, and applies it to its own row.
    const bool is_identity = largest == 0 && tops[0].y == 0;
    const real size = is_identity ? 1 : fmax(largest, abs1(tops[0]));
    const real scale = scale_for(size), ratio = rescaled((real2)(1, 0), 1, largest, size).x;
    const Reflector reflector =
        reflector_for(tops[0] * scale, totals[0].x * ratio * ratio, is_identity);
    const real2 v = row == j ? (real2)(1, 0) : scaled(reflector.factor, own * scale);
    const real beta = reflector.beta * power_of_two(exponent_of(size));
    const real2 finished = row > j ? v : row == j ? (real2)(beta, 0) : values[0];
    if (row == j) put_tau(aux, j, reflector.tau);
    // Registers cannot be indexed by a loop variable, so `values` is rotated left by one as it is
    // updated: the next column moves to index 0, and the finished one goes to the end.
    UNROLL for (int i = 1; i < LEAF; ++i) {
      const real2 product = plus_product(tops[i], conjugated(reflector.factor), totals[i] * ratio);
      const bool is_later_column = step + i < LEAF;
      if (row == j && !is_later_column) put(AUX(j, step + i - LEAF), product);
      values[i - 1] = is_later_column && row >= j
                          ? plus_product(values[i], -v, scaled(conjugated(reflector.tau), product))
                          : values[i];
    }
    values[LEAF - 1] = finished;
  }
  UNROLL for (int i = 0; i < LEAF; ++i) {
    const int step = (width + i) % LEAF;
    if (step < width && row < rows) put(AT(row, first + step), values[i]);
  }
}

#endif
