// Negates each column of `a` whose largest element is negative. The columns are eigenvectors of a
// tridiagonal matrix, and this gives them the signs that LAPACK's inverse iteration would. A
// work-group takes one column.
GROUP_KERNEL orient(global stored* a, long offset, long ld, int rows) {
  local real sizes[ITEMS];
  local int peak_rows[ITEMS];
  a += (offset + (long)get_group_id(0) * ld) * PARTS;
  Peak peak = {0, 0};
  for (int row = ITEM; row < rows; row += ITEMS) update_peak(&peak, abs1(GET(row, 0)), row);
  const bool is_negative = GET(highest_in_group(peak, ITEMS, sizes, peak_rows).row, 0).x < 0;
  SYNCHRONISE();
  for (int row = ITEM; is_negative && row < rows; row += ITEMS) put(AT(row, 0), -GET(row, 0));
}
