// Factorises the square at the top of a panel, from its lower triangle. A pivot that is not
// positive stays on the diagonal as it is, and later columns are then worthless.
GROUP_KERNEL cholesky(PANEL_ARGUMENTS) {
  local real2 partial[LEAF][WIDEST_PANEL];
  a += offset * PARTS;
  ROLLED for (int j = 0; j < cols; ++j) {
    ROLLED for (int row = j + STRAND_ITEM; row < cols; row += STRAND_ITEMS) {
      real2 sum = STRAND == 0 ? GET(row, j) : (real2)(0);
      for (int k = STRAND; k < j; k += LEAF)
        sum = plus_product(sum, -GET(row, k), conjugated(GET(j, k)));
      partial[STRAND][row] = sum;
    }
    SYNCHRONISE();
    ROLLED for (int row = j + ITEM; row < cols; row += ITEMS) {
      real pivot = 0;
      real2 value = 0;
      UNROLL for (int strand = 0; strand < LEAF; ++strand) {
        pivot += partial[strand][j].x;
        value += partial[strand][row];
      }
      const real root = pivot > 0 ? sqrt(pivot) : pivot;
      put(AT(row, j), row == j ? (real2)(root, 0) : value / root);
    }
    SYNCHRONISE();
  }
}

#ifdef COOP_ITEMS

#define SIDE 16
#define HELD (WIDEST_PANEL / SIDE)

// The same with the square in registers. The work-items form a SIDE x SIDE grid, which repeats over
// it, and only each finished column passes through local memory.
COOP_KERNEL cholesky_in_registers(PANEL_ARGUMENTS) {
  local real passed[2][WIDEST_PANEL * PARTS];
  a += offset * PARTS;
  const int down = ITEM % SIDE, across = ITEM / SIDE;
  real2 held[HELD][HELD];
  UNROLL for (int i = 0; i < HELD; ++i) {
    UNROLL for (int k = 0; k <= i; ++k) {
      const int row = i * SIDE + down, col = k * SIDE + across;
      held[i][k] = row < cols && col <= row ? GET(row, col) : (real2)(0);
    }
  }
  ROLLED for (int corner = 0; corner < cols; corner += SIDE) {
    ROLLED for (int j = 0; j < min(SIDE, cols - corner); ++j) {
      local real* column = passed[j % 2];
      if (across == j) {
        UNROLL for (int i = 0; i < HELD; ++i)
            put_local(column + (i * SIDE + down) * PARTS, held[i][0]);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      const real pivot = column[j * PARTS];
      const real root = pivot > 0 ? sqrt(pivot) : pivot, inverse = 1 / root;
      real2 left[HELD];
      UNROLL for (int i = 0; i < HELD; ++i) left[i] =
          get_local(column + (i * SIDE + down) * PARTS) * inverse;
      UNROLL for (int k = 0; k < HELD; ++k) {
        const real2 right = conjugated(get_local(column + (k * SIDE + across) * PARTS) * inverse);
        UNROLL for (int i = k; i < HELD; ++i) {
          if (k > 0 || across > j) held[i][k] = plus_product(held[i][k], -left[i], right);
          if (k == 0 && across == j) held[i][0] = i == 0 && down == j ? (real2)(root, 0) : left[i];
        }
      }
    }
    // Registers cannot be indexed, so the rest moves up to the corner.
    UNROLL for (int i = 0; i < HELD; ++i) {
      const int row = corner + i * SIDE + down, col = corner + across;
      if (row < cols && col <= row) put(AT(row, col), held[i][0]);
    }
    UNROLL for (int i = 0; i < HELD; ++i) {
      UNROLL for (int k = 0; k <= i; ++k) held[i][k] =
          i + 1 < HELD ? held[i + 1][k + 1] : (real2)(0);
    }
  }
}

#endif
