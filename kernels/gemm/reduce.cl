// Finishes the split-K tiles, whose depth the multiply kernel divided among several work-groups.
// Adds up their partial sums, always in the same order so that results are reproducible, and writes
// alpha * sum + beta * result. Each work-item handles two consecutive reals of one tile.
kernel void reduce(MULTIPLY_ARGUMENTS) {
  const int at = 2 * (int)get_global_id(0);
  const int tile = (int)get_global_id(1);
  int tile_row, tile_col;
  locate_tile(whole_tiles + tile, rows, cols, &tile_row, &tile_col);
  const int row = tile_row * TILE_M + at % TILE_M;
  const int col = tile_col * TILE_N + at / TILE_M;
  if (row / PARTS >= rows || col >= cols) return;
  global const stored* from =
      partials + (partials_offset + (long)tile * splits * TILE_ELEMENTS) * PARTS + at;
  real first = 0, second = 0;
  for (int split = 0; split < splits; ++split, from += TILE_M * TILE_N) {
    first += from[0];
    second += from[1];
  }
  const Output out = MULTIPLY_OUTPUT;
  store_pair(&out, row, col, first, second);
}
