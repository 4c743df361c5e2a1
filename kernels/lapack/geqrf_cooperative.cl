// What qr_leaf does, by work-groups that cooperate through mailboxes. A work-item holds the leaf of
// its own row in registers. One exchange serves each column: it gives the norm, and the products
// with the other columns. Each of those sums has a warp.

#ifdef COOP_ITEMS

#define WARP_ITEMS (COOP_ITEMS / LEAF)
#define GROUPS_PER_LANE (MAX_GROUPS / WARP_ITEMS)

// The sum, or the largest, of a warp's values.
#ifdef __NV_CL_C_VERSION
INLINE real across_warp(real own, const bool is_max, local real* scratch) {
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
INLINE real across_warp(real own, const bool is_max, local real* scratch) {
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

INLINE real2 sum_of_warp(real2 own, local real* scratch) {
  const real first = across_warp(own.x, false, scratch);
  return (real2)(first, PARTS == 2 ? across_warp(own.y, false, scratch) : 0);
}

// A sum of terms that were scaled for one size, as if they had been for a larger one. The first sum
// is of squares.
INLINE real2 rescaled(real2 sum, int index, real own_size, real size) {
  const real ratio = two_to(exponent_of(own_size)) * scale_for(size);
  return index == 0 ? sum * ratio * ratio : sum * ratio;
}

// The tags from `first_tag` on, one for each column of the panel, must not be in `mail` yet.
COOP_KERNEL qr_cooperative(PANEL_ARGUMENTS, uint first_tag, Mailbox mail) {
  local real sizes[COOP_ITEMS], terms[LEAF][COOP_ITEMS * PARTS], largest;
  local int places[COOP_ITEMS];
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
    const real peak = highest((Peak){fmax(size_of(own), 0), 0}, COOP_ITEMS, sizes, places).size;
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
    // Each warp sends its sum and its element of the top row, which only the first group has.
    const Mailbox box = lane < 2 ? ROW_BOX(j, group, lane * LEAF + warp) : PEAK_BOX(j, group);
    if (lane < 2 || ITEM == 2)
      send(box, lane == 0 ? sum : lane == 1 ? tops[warp] : (real2)(peak, 0), tag);
    barrier(CLK_LOCAL_MEM_FENCE);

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
    below = across_warp(below, true, sizes);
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

    const bool is_identity = largest == 0 && tops[0].y == 0;
    const real size = is_identity ? 1 : fmax(largest, size_of(tops[0]));
    const real scale = scale_for(size), ratio = rescaled((real2)(1, 0), 1, largest, size).x;
    const Reflector reflector =
        reflector_for(tops[0] * scale, totals[0].x * ratio * ratio, is_identity);
    const real2 v = row == j ? (real2)(1, 0) : scaled(reflector.factor, own * scale);
    const real beta = reflector.beta * two_to(exponent_of(size));
    const real2 finished = row > j ? v : row == j ? (real2)(beta, 0) : values[0];
    if (row == j) put_tau(aux, j, reflector.tau);
    // Registers cannot be indexed, so the leaf turns round by one column.
    UNROLL for (int i = 1; i < LEAF; ++i) {
      const real2 product = plus_product(tops[i], conjugated(reflector.factor), totals[i] * ratio);
      const bool is_behind = step + i < LEAF;
      if (row == j && !is_behind) put(AUX(j, step + i - LEAF), product);
      values[i - 1] = is_behind && row >= j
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
