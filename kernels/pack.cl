// Rewrites a strided rows x depth block as the zero-padded panels that the multiply reads. A right
// operand arrives transposed, so its columns are rows here.

#define PACK_ROWS_PER_ITEM 4

INLINE real2 read_element(global const stored* at, int conjugate) {
  real2 value;
  value.x = at[0];
  value.y = PARTS == 2 ? at[PARTS - 1] : 0;
  if (conjugate) value.y = -value.y;
  return value;
}

INLINE void write_left(global real* packed, long panel_stride, int row, int k, real2 value) {
  global real* panel = packed + row * PARTS / TILE_M * panel_stride;
  const int at = row * PARTS % TILE_M;
  panel[left_position(at, k * PARTS)] = value.x;
  if (PARTS == 2) {
    panel[left_position(at + 1, 2 * k)] = value.y;
    panel[left_position(at, 2 * k + 1)] = -value.y;
    panel[left_position(at + 1, 2 * k + 1)] = value.x;
  }
}

INLINE void write_right(global real* packed, long panel_stride, int col, int k, real2 value) {
  global real* panel = packed + col / TILE_N * panel_stride;
  panel[right_position(col % TILE_N, k * PARTS)] = value.x;
  if (PARTS == 2) panel[right_position(col % TILE_N, 2 * k + 1)] = value.y;
}

// Work-groups are eight items wide, so that 32 neighbours read and write whole 32-byte sectors
// whichever way the source lies.
kernel void pack(global const stored* restrict source, long source_offset, long row_stride,
                 long depth_stride, int rows, int depth, int conjugate,
                 global real* restrict packed, long packed_offset, long panel_stride,
                 int padded_rows, int padded_depth, int is_left) {
  const int first_row = (int)(get_group_id(0) * 8 * PACK_ROWS_PER_ITEM + get_local_id(0));
  const int k = (int)get_global_id(1);
  if (k >= padded_depth) return;
  real2 values[PACK_ROWS_PER_ITEM];
  UNROLL for (int i = 0; i < PACK_ROWS_PER_ITEM; ++i) {
    const int row = first_row + 8 * i;
    values[i].x = values[i].y = 0;
    if (row < rows && k < depth) {
      values[i] = read_element(
          source + (source_offset + row * row_stride + k * depth_stride) * PARTS, conjugate);
    }
  }
  UNROLL for (int i = 0; i < PACK_ROWS_PER_ITEM; ++i) {
    const int row = first_row + 8 * i;
    if (row >= padded_rows) break;
    if (is_left) {
      write_left(packed + packed_offset, panel_stride, row, k, values[i]);
    } else {
      write_right(packed + packed_offset, panel_stride, row, k, values[i]);
    }
  }
}
