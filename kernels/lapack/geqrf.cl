// The Householder QR factorisation of a panel, in leaves (blocks of LEAF columns), with reflectors
// as LAPACK defines them.

// Each column of the panel has LEAF + 2 auxiliary values, and AUX is the address of one. The first
// LEAF are for the dot products of the column's reflector with the earlier reflectors of its leaf.
// Then come tau, at index TAU, and 1 / conj(tau), at INVERSE_TAU. aux_layout.hpp has the same
// layout.
#define AUX(col, index) (aux + ((col) * (LEAF + 2) + (index)) * PARTS)
#define TAU LEAF
#define INVERSE_TAU (LEAF + 1)

INLINE void put_tau(global stored* aux, int col, real2 tau) {
  put(AUX(col, TAU), tau);
  put(AUX(col, INVERSE_TAU), inverse_of_tau(tau));
}

// Returns this work-item's part of the dot product of conj(x) * x_scale and y * y_scale, over the
// rows from `first_row` up to `rows`. It takes every TEAM_ITEMS-th row, and the other work-items of
// its team take the rest.
INLINE real2 partial_dot(global const stored* x, real x_scale, global const stored* y, real y_scale,
                         int first_row, int rows) {
  CompensatedSum sum = EMPTY_SUM;
  ADD_UP_IN_RUNS(sum, row, first_row + TEAM_ITEM, TEAM_ITEMS, rows,
                 plus_product(sum.run, read_element(x + (long)row * PARTS, 1) * x_scale,
                              read_element(y + (long)row * PARTS, 0) * y_scale));
  return sum.value;
}

// Where several work-groups share a column, each scales it by scale_for(own_size), from its own
// largest element. This function converts one of a group's sums to the scale for a larger `size`,
// so that the sums of all groups can be added. The sum with `index` 0 is of squares, and so takes
// the ratio twice.
INLINE real2 rescaled(real2 sum, int index, real own_size, real size) {
  const real ratio = power_of_two(exponent_of(own_size)) * scale_for(size);
  return index == 0 ? sum * ratio * ratio : sum * ratio;
}

// Factorises the leaf of up to LEAF columns that begins at column `first`, as one work-group. Each
// column takes two passes over the rows. The first computes its norm and its dot products with the
// leaf's other columns. The second writes the reflector, applies it to the leaf's later columns,
// and finds the largest element of the next column, by which that column will be scaled.
GROUP_KERNEL qr_leaf(PANEL_ARGUMENTS) {
  local real sizes[ITEMS];
  local int peak_rows[ITEMS];
  local real2 sums[ITEMS];
  local real2 weights[LEAF];
  global stored* aux = a + aux_offset * PARTS;
  a += offset * PARTS;
  const int end = min(first + LEAF, cols);
  Peak peak = {0, 0};
  for (int row = first + 1 + ITEM; row < rows; row += ITEMS)
    update_peak(&peak, abs1(GET(row, first)), 0);
  ROLLED for (int j = first; j < end; ++j) {
    const real below = highest_in_group(peak, ITEMS, sizes, peak_rows).size;
    real2 alpha = GET(j, j);
    const bool is_identity = below == 0 && alpha.y == 0;
    const real scale = is_identity ? 1 : scale_for(fmax(below, abs1(alpha)));
    alpha *= scale;

    // Team t computes the dot product of column j with the leaf's column t, below the diagonal.
    // Column j is scaled to a size near 1, so that its squares neither overflow nor underflow.
    const int own = first + TEAM;
    add_up_teams(
        partial_dot(AT(0, j), scale, AT(0, own), own == j ? scale : 1, j + 1, own < end ? rows : 0),
        sums);

    const Reflector reflector = reflector_for(alpha, sums[(j - first) * TEAM_ITEMS].x, is_identity);
    const real2 tau = reflector.tau, factor = reflector.factor;
    const int col = first + ITEM;
    if (col == j) {
      put(AT(j, j), (real2)(reflector.beta / scale, 0));
      put_tau(aux, j, tau);
    } else if (col < end) {
      const real2 product = plus_product(GET(j, col), conjugated(factor), sums[ITEM * TEAM_ITEMS]);
      weights[ITEM] = scaled(conjugated(tau), product);
      if (col < j) {
        put(AUX(j, ITEM), product);
      } else {
        put(AT(j, col), GET(j, col) - weights[ITEM]);
      }
    }
    SYNCHRONISE();

    local const real2* weight = weights + (j - first);
    peak.size = 0;
    ROLLED for (int row = j + 1 + ITEM; row < rows; row += ITEMS) {
      real2 values[LEAF];
      UNROLL for (int i = 0; i < LEAF; ++i) values[i] = j + i < end ? GET(row, j + i) : (real2)(0);
      put(AT(row, j), values[0] = scaled(factor, values[0] * scale));
      UNROLL for (int i = 1; i < LEAF; ++i) {
        if (j + i < end)
          put(AT(row, j + i), values[i] = plus_product(values[i], -values[0], weight[i]));
      }
      if (row > j + 1) update_peak(&peak, abs1(values[1]), 0);
    }
  }
}

// Applies the LEAF reflectors that begin at column `first` to the panel's columns to their right,
// with one work-group for each column.
GROUP_KERNEL qr_apply(PANEL_ARGUMENTS) {
  local real2 sums[ITEMS];
  global const stored* aux = a + aux_offset * PARTS;
  a += offset * PARTS;
  const int col = first + LEAF + (int)get_group_id(0);
  const int own = first + TEAM;
  real2 sum = partial_dot(AT(0, own), 1, AT(0, col), 1, own + 1, rows);
  if (TEAM_ITEM == 0) sum += GET(own, col);
  add_up_teams(sum, sums);

  // weights[i] is the multiple of reflector i to subtract from the column. The stored dot products
  // between reflectors correct it for the effect of the earlier ones, so one pass can apply them
  // all.
  real2 weights[LEAF];
  UNROLL for (int i = 0; i < LEAF; ++i) {
    sum = sums[i * TEAM_ITEMS];
    UNROLL for (int k = 0; k < i; ++k) {
      sum = plus_product(sum, -read_element(AUX(first + i, k), 0), weights[k]);
    }
    weights[i] = scaled(read_element(AUX(first + i, TAU), 1), sum);
  }
  ROLLED for (int row = first + ITEM; row < rows; row += ITEMS) {
    real2 value = GET(row, col);
    UNROLL for (int k = 0; k < LEAF; ++k) {
      const real2 reflector =
          row > first + k ? GET(row, first + k) : (real2)(row == first + k ? 1 : 0, 0);
      value = plus_product(value, -reflector, weights[k]);
    }
    put(AT(row, col), value);
  }
}
