// Computes to = factor * from for strided matrices, or adds that to `to` if `adds` is set. Elements
// that the structure of `from` only implies (zeros, a unit diagonal or a mirrored half) are written
// out too. Each work-item copies one element.

GROUP_KERNEL copy(global const stored* from, long from_offset, long from_row_stride,
                  long from_col_stride, int rows, int cols, global stored* to, long to_offset,
                  long to_row_stride, long to_col_stride, int structure, int lower, long diagonal,
                  int conjugate, real factor, int adds) {
  const long col = (long)get_global_id(0) / rows;
  const long row = (long)get_global_id(0) - col * rows;
  if (col >= cols) return;
  const real2 value = read_shaped(from + from_offset * PARTS, from_row_stride, from_col_stride,
                                  structure, lower, diagonal, conjugate, (int)row, (int)col);
  global stored* at = to + (to_offset + row * to_row_stride + col * to_col_stride) * PARTS;
  put(at, adds ? read_element(at, 0) + factor * value : factor == 1 ? value : factor * value);
}
