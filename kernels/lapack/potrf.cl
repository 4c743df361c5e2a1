// Computes the Cholesky factor of the `cols` x `cols` block at the top of a panel, in place in its
// lower triangle, as one work-group. A pivot that is not positive is left on the diagonal
// unchanged, where it shows the failure, and the later columns are then meaningless.
GROUP_KERNEL cholesky(PANEL_ARGUMENTS) {
  local real2 partial[LEAF][WIDEST_PANEL];
  a += offset * PARTS;
  ROLLED for (int j = 0; j < cols; ++j) {
    ROLLED for (int row = j + TEAM_ITEM; row < cols; row += TEAM_ITEMS) {
      real2 sum = TEAM == 0 ? GET(row, j) : (real2)(0);
      for (int k = TEAM; k < j; k += LEAF)
        sum = plus_product(sum, -GET(row, k), conjugated(GET(j, k)));
      partial[TEAM][row] = sum;
    }
    SYNCHRONISE();
    ROLLED for (int row = j + ITEM; row < cols; row += ITEMS) {
      real pivot = 0;
      real2 value = 0;
      UNROLL for (int team = 0; team < LEAF; ++team) {
        pivot += partial[team][j].x;
        value += partial[team][row];
      }
      const real root = pivot > 0 ? sqrt(pivot) : pivot;
      put(AT(row, j), row == j ? (real2)(root, 0) : value / root);
    }
    SYNCHRONISE();
  }
}

#ifdef COOP_ITEMS

// The work-items of cholesky_in_registers form a SIDE x SIDE grid. The matrix is cut into blocks of
// that size, up to HELD_BLOCKS in each direction, and a work-item holds one element of each block.
#define SIDE 16
#define HELD_BLOCKS (WIDEST_PANEL / SIDE)

// Computes the same Cholesky factor as the `cholesky` kernel, but one work-group keeps the whole
// lower triangle in registers, distributed cyclically over its work-items. Only the column that is
// being finished passes through local memory.
COOP_KERNEL cholesky_in_registers(PANEL_ARGUMENTS) {
  local real passed[2][WIDEST_PANEL * PARTS];
  a += offset * PARTS;
  const int down = ITEM % SIDE, across = ITEM / SIDE;
  real2 held[HELD_BLOCKS][HELD_BLOCKS];
  UNROLL for (int i = 0; i < HELD_BLOCKS; ++i) {
    UNROLL for (int k = 0; k <= i; ++k) {
      const int row = i * SIDE + down, col = k * SIDE + across;
      held[i][k] = row < cols && col <= row ? GET(row, col) : (real2)(0);
    }
  }
  ROLLED for (int corner = 0; corner < cols; corner += SIDE) {
    ROLLED for (int j = 0; j < min(SIDE, cols - corner); ++j) {
      local real* column = passed[j % 2];
      if (across == j) {
        UNROLL for (int i = 0; i < HELD_BLOCKS; ++i)
            put_local(column + (i * SIDE + down) * PARTS, held[i][0]);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      const real pivot = column[j * PARTS];
      const real root = pivot > 0 ? sqrt(pivot) : pivot, inverse = 1 / root;
      real2 left[HELD_BLOCKS];
      UNROLL for (int i = 0; i < HELD_BLOCKS; ++i) left[i] =
          get_local(column + (i * SIDE + down) * PARTS) * inverse;
      UNROLL for (int k = 0; k < HELD_BLOCKS; ++k) {
        const real2 right = conjugated(get_local(column + (k * SIDE + across) * PARTS) * inverse);
        UNROLL for (int i = k; i < HELD_BLOCKS; ++i) {
          if (k > 0 || across > j) held[i][k] = plus_product(held[i][k], -left[i], right);
          if (k == 0 && across == j) held[i][0] = i == 0 && down == j ? (real2)(root, 0) : left[i];
        }
      }
    }
    // Store the SIDE finished columns. Registers cannot be indexed by a loop variable, so the
    // remaining blocks then move up and left by one, which brings the next diagonal block to
    // held[0][0].
    UNROLL for (int i = 0; i < HELD_BLOCKS; ++i) {
      const int row = corner + i * SIDE + down, col = corner + across;
      if (row < cols && col <= row) put(AT(row, col), held[i][0]);
    }
    UNROLL for (int i = 0; i < HELD_BLOCKS; ++i) {
      UNROLL for (int k = 0; k <= i; ++k) held[i][k] =
          i + 1 < HELD_BLOCKS ? held[i + 1][k + 1] : (real2)(0);
    }
  }
}

#endif
