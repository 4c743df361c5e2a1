// Multiplies a matrix by up to MOST_VECTORS vectors. The depth is cut into parts, so that there are
// many work-groups whatever the shape, and so that no running sum is long. One launch writes each
// part's sums, and a second adds the parts in a fixed order.

// `partials` receives a dense rows x vectors matrix for each part of `part_depth` columns.
#define THIN_PRODUCT_ARGUMENTS                                                       \
  STRIDED_ARGUMENTS(const, a), STRIDED_ARGUMENTS(const, x), global stored *partials, \
      long partials_offset, int side, int across_rows, int part_depth

INLINE void multiply_part(Strided a, Strided x, global stored* partials, int side, int across_rows,
                          int part_depth, const int vectors, const int steps, local real* scratch) {
  const Lanes lanes = lanes_for(a, across_rows);
  const int tile_rows = ITEM_ROWS * across_rows, tiles = (a.rows + tile_rows - 1) / tile_rows;
  const int part = (int)get_group_id(0) / tiles;
  const int first_row = (int)get_group_id(0) % tiles * tile_rows;
  // Of a triangle, skip the columns that none of the tile's rows stores.
  const int begin = max(part * part_depth, side < 0 ? first_row : 0);
  const int end =
      min(min(a.cols, (part + 1) * part_depth), side > 0 ? first_row + tile_rows : INT_MAX);
  real2 sums[MOST_VECTORS * ITEM_ROWS];
  multiply_tile(a, x, lanes, first_row, begin, end, side, vectors, steps, sums);
  UNROLL for (int j = 0; j < vectors; ++j) {
    share_sums(lanes, sums + j * ITEM_ROWS, scratch);
    barrier(CLK_LOCAL_MEM_FENCE);
    const int rows = j < x.cols ? min(tile_rows, a.rows - first_row) : 0;
    ROLLED for (int row = ITEM; row < rows; row += (int)get_local_size(0)) {
      put(partials + (((long)part * x.cols + j) * a.rows + first_row + row) * PARTS,
          add_up_lanes(lanes, row, scratch));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

kernel void multiply_by_vector(THIN_PRODUCT_ARGUMENTS) {
  local real scratch[SCRATCH_REALS];
  multiply_part(STRIDED(a), STRIDED(x), partials + partials_offset * PARTS, side, across_rows,
                part_depth, 1, 4, scratch);
}

kernel void multiply_by_vectors(THIN_PRODUCT_ARGUMENTS) {
  local real scratch[SCRATCH_REALS];
  multiply_part(STRIDED(a), STRIDED(x), partials + partials_offset * PARTS, side, across_rows,
                part_depth, MOST_VECTORS, 4 / (PARTS * PARTS), scratch);
}

// Writes alpha times the total of all parts. The parts of a matrix that is not general have left
// out its diagonal, which is added here. Each work-item computes one element.
kernel void add_up_parts(STRIDED_ARGUMENTS(const, a), STRIDED_ARGUMENTS(const, x),
                         global const stored* partials, long partials_offset, int parts,
                         int structure, STRIDED_ARGUMENTS(, result), real2 alpha) {
  const long index = get_global_id(0), elements = (long)a_rows * x_cols;
  if (index >= elements) return;
  const int row = (int)(index % a_rows), vector = (int)(index / a_rows);
  real2 total = strided_sum(partials + (partials_offset + index) * PARTS, elements, 0, 1, parts);
  if (structure != GENERAL) {
    const real2 diagonal = read_shaped(a + a_offset * PARTS, a_row_stride, a_col_stride, structure,
                                       1, 0, a_conjugate, row, row);
    total = plus_product(total, diagonal, element_of(STRIDED(x), row, vector));
  }
  put((global stored*)address_in(STRIDED(result), row, vector), scaled(alpha, total));
}
