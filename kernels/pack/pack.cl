// Rewrites a strided rows x depth block as the zero-padded micro-panels that the multiply reads. A
// right operand arrives transposed, so its columns are rows here.

#define PACK_ROWS_PER_ITEM 4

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

INLINE void write_right(global cell* packed, long micro_panel_stride, int col, int k, real2 value) {
  global cell* micro_panel = packed + col / TILE_N * micro_panel_stride;
  write_packed(micro_panel + right_position(col % TILE_N, k * PARTS), value.x);
  if (PARTS == 2) write_packed(micro_panel + right_position(col % TILE_N, 2 * k + 1), value.y);
}

// Fills the packed depth from `first_k` on. What lies beyond a diagonal is never read: it becomes
// zero, or, when merging a mirror image, stays as an earlier launch wrote it.
//
// Work-groups are eight items wide, so that 32 neighbours read and write whole 32-byte sectors
// whichever way the source lies.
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
    const long side = side_of(structure, lower, diagonal, row, k);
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
