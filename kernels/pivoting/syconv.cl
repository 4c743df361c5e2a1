// Begins to turn the factors of sytrf into one ordinary triangle L, as LAPACK's syconv does. In
// sytrf's product form, the swaps of later steps have not been applied to a column. This kernel
// applies those up to the end of the column's block of `block` columns, and launches of laswp apply
// the rest. Each work-item takes one column.
GROUP_KERNEL syconv(global stored* a, long offset, long ld, int order, int cols, long pivots_offset,
                    long notes_offset, int block) {
  global const int* pivots = (global const int*)(a + pivots_offset * PARTS);
  global const int* is_second_of_pair = (global const int*)(a + notes_offset * PARTS);
  a += offset * PARTS;
  const int col = (int)get_global_id(0);
  if (col + 1 >= order) return;
  const int end = min(order, (col / block + 1) * block);
  // The element below the diagonal of a 2 x 2 pivot belongs to D. The pivot's first column already
  // has the swap of its second step, so that swap is made once more, which undoes the one that
  // follows.
  const bool begins_pair = is_second_of_pair[(col + 1) * ELEMENT_WORDS] != 0;
  if (begins_pair) put(AT(col + 1, col), (real2)(0));
  for (int turn = begins_pair ? col : col + 1; turn < end; ++turn) {
    const int step = max(turn, col + 1);
    const int other = clamp(pivots[step * ELEMENT_WORDS], step, order - 1);
    const real2 held = GET(step, col);
    put(AT(step, col), GET(other, col));
    put(AT(other, col), held);
  }
}
