// Gives an eigenvector of the tridiagonal matrix the sign that LAPACK's inverse iteration does: its
// largest component is positive. A work-group takes one column.
GROUP_KERNEL orient(global stored* a, long offset, long ld, int rows) {
  local real sizes[ITEMS];
  local int places[ITEMS];
  a += (offset + (long)get_group_id(0) * ld) * PARTS;
  Peak peak = {0, 0};
  for (int row = ITEM; row < rows; row += ITEMS) raise_peak(&peak, size_of(GET(row, 0)), row);
  const bool is_negative = GET(highest(peak, ITEMS, sizes, places).row, 0).x < 0;
  SYNCHRONISE();
  for (int row = ITEM; is_negative && row < rows; row += ITEMS) put(AT(row, 0), -GET(row, 0));
}
