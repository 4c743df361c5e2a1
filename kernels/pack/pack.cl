// Packing: copies a strided block of `rows` x `depth` elements into micro-panels, the contiguous
// strips, one tile wide and padded with zeros, that the multiply kernel reads. The depth is GEMM's
// k dimension. The host passes a right operand transposed, so its columns are called rows here.

#define PACK_ROWS_PER_ITEM 4

// Stores element (row, k) of the left operand in its micro-panel. A complex element becomes the
// real 2 x 2 block [re -im; im re], so that a real multiply computes the complex product.
INLINE void write_left(global cell* packed, long micro_panel_stride, int row, int k, real2 value) {
  global cell* micro_panel = packed + row * PARTS / TILE_M * micro_panel_stride;
  const int at = row * PARTS % TILE_M;
  write_packed(micro_panel + left_position(at, k * PARTS), value.x);
  if (PARTS == 2) {
    write_packed(micro_panel + left_position(at + 1, 2 * k), value.y);
    write_packed(micro_panel + left_position(at, 2 * k + 1), NEGATED(value.y));
    write_packed(micro_panel + left_position(at + 1, 2 * k + 1), value.x);
  }
}

// Stores element (k, col) of the right operand in its micro-panel. A complex element becomes two
// consecutive depth indices: the real part and then the imaginary part.
INLINE void write_right(global cell* packed, long micro_panel_stride, int col, int k, real2 value) {
  global cell* micro_panel = packed + col / TILE_N * micro_panel_stride;
  write_packed(micro_panel + right_position(col % TILE_N, k * PARTS), value.x);
  if (PARTS == 2) write_packed(micro_panel + right_position(col % TILE_N, 2 * k + 1), value.y);
}

// Packs the source block into the micro-panels, starting at their depth index `first_k`. The
// triangle of the source that is not stored is never read, and is packed as zeros. With `merge`,
// that triangle and the diagonal are left as an earlier launch wrote them instead, which is how the
// two halves of a symmetric or Hermitian matrix are put together.
//
// Work-groups are eight work-items wide, so that 32 consecutive work-items read and write whole
// 32-byte memory sectors, whether the source is row-major or column-major.
kernel void pack(global const stored* restrict source, long source_offset, long row_stride,
                 long depth_stride, int rows, int depth, int conjugate, int structure, int lower,
                 long diagonal, int merge, global cell* restrict packed, long packed_offset,
                 long micro_panel_stride, int first_k, int padded_rows, int padded_depth,
                 int is_left) {
  const int first_row = (int)(get_group_id(0) * 8 * PACK_ROWS_PER_ITEM + get_local_id(0));
  const int k = (int)get_global_id(1);
  if (k >= padded_depth) return;
  real2 values[PACK_ROWS_PER_ITEM];
  bool skipped[PACK_ROWS_PER_ITEM];
  UNROLL for (int i = 0; i < PACK_ROWS_PER_ITEM; ++i) {
    const int row = first_row + 8 * i;
    const long side = triangle_side(structure, lower, diagonal, row, k);
    const bool is_inside = row < rows && k < depth;
    skipped[i] = row >= padded_rows || (is_inside && merge && side <= 0);
    values[i] = 0;
    if (is_inside && side == 0 && structure == UNIT_TRIANGULAR) {
      values[i].x = ONE;
    } else if (is_inside && side >= 0) {
      values[i] = read_element(
          source + (source_offset + row * row_stride + k * depth_stride) * PARTS, conjugate);
      if (side == 0 && structure == HERMITIAN) values[i].y = 0;
    }
  }
  UNROLL for (int i = 0; i < PACK_ROWS_PER_ITEM; ++i) {
    if (skipped[i]) continue;
    if (is_left) {
      write_left(packed + packed_offset, micro_panel_stride, first_row + 8 * i, first_k + k,
                 values[i]);
    } else {
      write_right(packed + packed_offset, micro_panel_stride, first_row + 8 * i, first_k + k,
                  values[i]);
    }
  }
}
