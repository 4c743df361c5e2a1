// Copies a few strided elements of a result side by side, for the host to check.
kernel void gather(global stored* pool, long offset, long row_stride, long col_stride, int rows,
                   int cols, long to) {
  const int at = (int)get_global_id(0);
  if (at >= rows * cols) return;
  const long from = offset + at % rows * row_stride + at / rows * col_stride;
  UNROLL for (int part = 0; part < PARTS; ++part) pool[(to + at) * PARTS + part] =
      pool[from * PARTS + part];
}
