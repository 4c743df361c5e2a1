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
