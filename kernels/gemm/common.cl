// Code that all forms of the multiply kernel share: finding a work-group's tile of the result, and
// the epilogue, which writes alpha * product + beta * result.
//
// The multiply kernels only compute real products. A complex product is a real one with twice the
// rows and twice the depth: packing writes each left element as the block [re -im; im re], and each
// right element as the column [re; im].

// The matrix that the epilogue writes, and the factors in alpha * product + beta * result.
typedef struct {
  global stored* data;
  // The offset and the strides count matrix elements, each of which is two reals if complex.
  long offset, row_stride, col_stride;
  int rows, cols;
  real2 alpha, beta;
} Output;

// Returns the address of element (row, col) of the result. The epilogue works on pairs, which are
// two consecutive rows of the real product: two real elements, or both parts of a complex one.
INLINE global stored* pair_at(const Output* out, int row, int col) {
  return out->data + (out->offset + row * out->row_stride + col * out->col_stride) * PARTS;
}

// BLAS does not read the old result when beta is zero, so that a NaN there has no effect.
INLINE bool reads_output(const Output* out) { return out->beta.x != 0 || out->beta.y != 0; }

// Reads the old result at rows `real_row` and `real_row` + 1 of the real product. Gives zeros for
// elements outside the matrix, and when beta is zero.
INLINE real2 load_pair(const Output* out, int real_row, int col) {
  const int row = real_row / PARTS;
  const bool has_first = reads_output(out) && row < out->rows && col < out->cols;
  const bool has_second = has_first && (PARTS == 2 || row + 1 < out->rows);
  global const stored* at = pair_at(out, row, col);
  return (real2)(has_first ? at[0] : 0, has_second ? at[PARTS == 2 ? 1 : out->row_stride] : 0);
}

// Writes alpha * sums + beta * old to rows `real_row` and `real_row` + 1 of the real product,
// except outside the matrix. `old` is the previous content of the result there, as read by
// load_pair.
INLINE void finish_pair(const Output* out, int real_row, int col, real2 sums, real2 old) {
  const int row = real_row / PARTS;
  if (row >= out->rows || col >= out->cols) return;
  global stored* at = pair_at(out, row, col);
  real2 value = scaled(out->alpha, sums);
  if (reads_output(out)) value += scaled(out->beta, old);
  at[0] = (stored)value.x;
  if (PARTS == 2 || row + 1 < out->rows) at[PARTS == 2 ? 1 : out->row_stride] = (stored)value.y;
}

// Reads, updates and writes the result for two sums in consecutive rows of the real product.
INLINE void store_pair(const Output* out, int real_row, int col, real first, real second) {
  finish_pair(out, real_row, col, (real2)(first, second), load_pair(out, real_row, col));
}

// Converts a tile's number to its row and column in the grid of tiles. The numbering runs through
// one band of eight rows of tiles after another, column by column, so that work-groups that run at
// the same time read the same parts of the packed operands, and find them in the cache.
INLINE void locate_tile(int tile, int rows, int cols, int* tile_row, int* tile_col) {
  const int tile_rows = (rows * PARTS + TILE_M - 1) / TILE_M;
  const int band_tiles = 8 * ((cols + TILE_N - 1) / TILE_N);
  const int band_start = tile / band_tiles * 8;
  const int band_rows = min(8, tile_rows - band_start);
  *tile_row = band_start + tile % band_tiles % band_rows;
  *tile_col = tile % band_tiles / band_rows;
}

// The arguments of every form of the `multiply` kernel, and of `reduce`. `left` and `right` are
// packed operands, and each stride leads from one micro-panel (a strip one tile wide) to the next.
// `steps` is the depth of the product, in units of TILE_K.
//
// Split-K: each of the first `whole_tiles` tiles is computed by one work-group. Each later tile is
// shared by `splits` work-groups, which divide the depth among them and leave their sums in
// `partials`, for the `reduce` kernel to add up.
//
// If `splits` is zero, the launch is the fallback of an int8 emulation, and `partials` is the
// emulation's workspace. Its first int is zero if the emulation has declined the product, and only
// then does the multiply compute anything.
#define MULTIPLY_ARGUMENTS                                                                     \
  global const cell *restrict left, long left_offset, long left_stride,                        \
      global const cell *restrict right, long right_offset, long right_stride, int steps,      \
      global stored *result, long result_offset, long row_stride, long col_stride, int rows,   \
      int cols, real2 alpha, real2 beta, int whole_tiles, int splits, global stored *partials, \
      long partials_offset
// The initialiser of an Output struct from a kernel's MULTIPLY_ARGUMENTS.
#define MULTIPLY_OUTPUT \
  { result, result_offset, row_stride, col_stride, rows, cols, alpha, beta }
#define TILE_ELEMENTS (TILE_M / PARTS * TILE_N)

// Begins a multiply kernel. Returns from the kernel if the int8 emulation has already computed the
// product. Otherwise declares `tile_row` and `tile_col` for this work-group's tile, and changes
// `left`, `right` and `steps` to cover only its packed operands and its share of the depth.
#define SELECT_TILE_AND_DEPTH()                                                                  \
  if (splits == 0 && *(global const int*)(partials + partials_offset * PARTS) != 0) return;      \
  int tile_row, tile_col;                                                                        \
  {                                                                                              \
    const int partial = (int)get_group_id(0) - whole_tiles;                                      \
    locate_tile(whole_tiles + (partial < 0 ? partial : partial / splits), rows, cols, &tile_row, \
                &tile_col);                                                                      \
    const int begin = partial < 0 ? 0 : steps * (partial % splits) / splits;                     \
    if (partial >= 0) steps = steps * (partial % splits + 1) / splits - begin;                   \
    left += left_offset + tile_row * left_stride + (long)begin * TILE_K * CELLS * TILE_M;        \
    right += right_offset + tile_col * right_stride + (long)begin * TILE_K * CELLS * TILE_N;     \
  }

// Split-K: if this work-group sums only part of its tile's depth, points `out` at the group's own
// tile in the `partials` buffer, with alpha = 1 and beta = 0. The `reduce` kernel later adds up
// those partial sums, and applies the real alpha and beta.
INLINE void redirect_if_split(Output* out, int whole_tiles, global stored* partials, long offset,
                              int tile_row, int tile_col) {
  const long partial = (int)get_group_id(0) - whole_tiles;
  if (partial < 0) return;
  out->data = partials;
  out->row_stride = 1;
  out->col_stride = TILE_M / PARTS;
  out->offset = offset + (partial - tile_col) * TILE_ELEMENTS - tile_row * (TILE_M / PARTS);
  out->alpha = (real2)(1, 0);
  out->beta = 0;
}
