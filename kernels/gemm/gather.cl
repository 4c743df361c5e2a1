// Prepares a tile for the host's check: copies a few strided elements side by side, and writes
// `tag` to `alarm` if any of the reals that it scans is not finite. Offsets count elements.
kernel void gather(global stored* pool, long offset, long row_stride, long col_stride, int rows,
                   int cols, long to, long scanned, long scanned_reals, long alarm, long tag) {
  const int at = (int)get_global_id(0);
  int has_special = 0;
  for (long i = at; i < scanned_reals; i += get_global_size(0))
    has_special |= !isfinite(pool[scanned * PARTS + i]);
  if (has_special) *(global long*)(pool + alarm * PARTS) = tag;
  if (at >= rows * cols) return;
  const long from = offset + at % rows * row_stride + at / rows * col_stride;
  UNROLL for (int part = 0; part < PARTS; ++part) pool[(to + at) * PARTS + part] =
      pool[from * PARTS + part];
}
