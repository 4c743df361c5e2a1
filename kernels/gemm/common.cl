// The tiles and the epilogue that the multiply kernels share.
//
// There is one real multiply. A complex product is a real one of twice the rows and depth: packing
// writes a left element as the block [re -im; im re] and a right element as the column [re; im].

typedef struct {
  global stored* data;
  long offset, row_stride, col_stride;  // In elements.
  int rows, cols;
  real2 alpha, beta;
} Output;

// A pair is two consecutive rows of the real product: two real elements, or one complex.
INLINE global stored* pair_at(const Output* out, int row, int col) {
  return out->data + (out->offset + row * out->row_stride + col * out->col_stride) * PARTS;
}

INLINE bool reads_output(const Output* out) { return out->beta.x != 0 || out->beta.y != 0; }

INLINE real2 load_pair(const Output* out, int real_row, int col) {
  const int row = real_row / PARTS;
  const bool has_first = reads_output(out) && row < out->rows && col < out->cols;
  const bool has_second = has_first && (PARTS == 2 || row + 1 < out->rows);
  global const stored* at = pair_at(out, row, col);
  return (real2)(has_first ? at[0] : 0, has_second ? at[PARTS == 2 ? 1 : out->row_stride] : 0);
}

// `old` is what load_pair has given.
INLINE void finish_pair(const Output* out, int real_row, int col, real2 sums, real2 old) {
  const int row = real_row / PARTS;
  if (row >= out->rows || col >= out->cols) return;
  global stored* at = pair_at(out, row, col);
  real2 value = scaled(out->alpha, sums);
  if (reads_output(out)) value += scaled(out->beta, old);
  at[0] = (stored)value.x;
  if (PARTS == 2 || row + 1 < out->rows) at[PARTS == 2 ? 1 : out->row_stride] = (stored)value.y;
}

INLINE void store_pair(const Output* out, int real_row, int col, real first, real second) {
  finish_pair(out, real_row, col, (real2)(first, second), load_pair(out, real_row, col));
}

// Tiles are numbered along bands of eight rows, so that those running together share cached
// micro-panels.
INLINE void locate_tile(int tile, int rows, int cols, int* tile_row, int* tile_col) {
  const int tile_rows = (rows * PARTS + TILE_M - 1) / TILE_M;
  const int band_tiles = 8 * ((cols + TILE_N - 1) / TILE_N);
  const int band_start = tile / band_tiles * 8;
  const int band_rows = min(8, tile_rows - band_start);
  *tile_row = band_start + tile % band_tiles % band_rows;
  *tile_col = tile % band_tiles / band_rows;
}

// All forms of the multiply take these. `steps` is the depth in units of TILE_K. Each tile from
// `whole_tiles` on is made by `splits` work-groups, which share the depth and leave their sums in
// `partials`, for `reduce`. With no `splits`, `partials` begins with the number of moduli by which
// the product has been emulated, and the multiply makes it only if that is zero.
#define MULTIPLY_ARGUMENTS                                                                     \
  global const cell *restrict left, long left_offset, long left_stride,                        \
      global const cell *restrict right, long right_offset, long right_stride, int steps,      \
      global stored *result, long result_offset, long row_stride, long col_stride, int rows,   \
      int cols, real2 alpha, real2 beta, int whole_tiles, int splits, global stored *partials, \
      long partials_offset
#define MULTIPLY_OUTPUT \
  { result, result_offset, row_stride, col_stride, rows, cols, alpha, beta }
#define TILE_ELEMENTS (TILE_M / PARTS * TILE_N)

// Finds this work-group's tile, and narrows the micro-panels and `steps` to its share of the depth.
#define TAKE_SHARE()                                                                             \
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

INLINE void divert_if_partial(Output* out, int whole_tiles, global stored* partials, long offset,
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
