// Emulates a double-precision product on int8 matrix units, by the Ozaki scheme II. In these files
// a "line" is a row of the left operand or a column of the right one. Each line is scaled by a
// power of two, and rounded to integers. The integer matrices are multiplied exactly modulo each of
// several moduli of at most 256, and the Chinese remainder theorem recovers the full product.
//
// The kernels run in this order:
//   measure        finds the norms of the lines
//   quick_guard    tries to tell from the norms alone how many bits are enough; if it succeeds, the
//                  next three kernels return at once
//   bound          writes, for each element, a small integer that bounds its magnitude from below
//   multiply_int8  multiplies those, for a lower bound on sum(|a| * |b|) in each result element
//   guard          finds from the lower bounds how many bits the lines need
//   convert        chooses the number of moduli, and writes the operands' residues
//   multiply_int8  multiplies the residues, once for each modulus
//   reconstruct    combines the products, and writes the result
// If even MAX_MODULI moduli give too few bits, the product is declined: the last three kernels
// compute nothing, and the native multiply or the host takes over.

#define GROUP_ITEMS (TILE_M / ITEM_M * (TILE_N / ITEM_N) * SUBGROUP)
// Declares a kernel whose work-groups are SIDE x SIDE work-items.
#define SQUARE_KERNEL \
  SUBGROUPS_OF_16 kernel __attribute__((reqd_work_group_size(SIDE, SIDE, 1))) void

// One modulus, with the constants that reduce an integer modulo it without a division. moduli.cpp
// generates the table.
typedef struct {
  int value;
  // 2^39 / value, rounded up. Multiplying by it takes the place of dividing by the modulus.
  uint inverse;
  // A multiple of the modulus near 2^29, plus 128. Adding it makes a signed sum positive.
  int bias;
  // 2^20, 2^40 and 2^60 modulo the modulus: the weights of an integer's upper 20-bit limbs.
  int limb_weights[3];
} Modulus;
constant Modulus MODULI[] = {MODULI_TABLE};

// Logarithms are to base 2, and are stored as integers in units of 1 / LOG_UNIT.
#define LOG_UNIT 256
// REACHES[n - 1] is the logarithm of the largest 2-norm that a row or column of integers may have
// if n moduli are used. Up to that norm, the residues determine every row-by-column product
// uniquely.
constant int REACHES[] = {REACHES_TABLE};

// The start of the emulation's workspace, where its kernels leave their decisions for later
// kernels.
typedef struct {
  // The number of moduli in use, or zero if the emulation has declined the product. The native
  // multiply kernel reads this field to learn whether it must compute the product instead.
  int moduli;
  // The 2-norm to which rows and columns must be scaled before they are rounded to integers, in
  // units of 2^53. The field holds the bits of a float, so that atomic_max can update it.
  int longest;
  // Nonzero if quick_guard has already set `longest`, so that `bound` and `guard` have nothing to
  // do.
  int is_settled;
} Header;

// What the `measure` kernel finds out about one line: a row of the left operand or a column of the
// right one. `norm`, `sum` and `step` are in units of 2^top.
typedef struct {
  // 2^top exceeds every element's magnitude. `log_norm` is log2(norm) * LOG_UNIT, rounded up.
  int top, log_norm;
  // Upper bounds on the line's 2-norm and 1-norm. `norm` is infinite if the line holds Inf or NaN.
  float norm, sum;
  // The 2-norm, in units of 2^53, to which the line must be scaled for all its elements to be
  // integers without any rounding.
  float exact_norm;
  // The magnitude that one unit stands for in the small integers that the `bound` kernel writes.
  float step;
  int padding[2];
} Line;

// The arguments with which every emulation kernel begins: the workspace, and the product's sizes in
// reals, rounded up to whole tiles. EmulationLayout in int8_kernel.hpp computes the workspace's
// size.
#define ROOM_ARGUMENTS global char *workspace, long workspace_offset, int rows, int cols, int depth
// The parts of the workspace, in order: a Header in 256 bytes; a Line for each left row and each
// right column; MAX_MODULI planes of both operands; and MAX_MODULI planes of the result. A plane is
// a matrix of bytes that holds the residues for one modulus.
#define HEADER ((global Header*)(workspace + workspace_offset))
#define LINES(is_left) ((global Line*)(workspace + workspace_offset + 256) + ((is_left) ? 0 : rows))
#define PLANES ((global char*)(LINES(false) + cols))
#define OPERAND_PLANE(is_left, plane) \
  (PLANES + ((long)(plane) * (rows + cols) + ((is_left) ? 0 : rows)) * depth)
#define RESULT_PLANE(plane) (OPERAND_PLANE(true, MAX_MODULI) + (long)(plane)*rows * cols)

// The kernel arguments for one fp64 operand, as packed for the native multiply. `lines` is the
// number of rows of a left operand or columns of a right one, and `length` is the depth. Both count
// reals.
#define OPERAND_ARGUMENTS                                                                   \
  global const ulong *packed, long packed_offset, long panel_stride, int lines, int length, \
      int is_left
// PACKED_LINE(line)[PACKED_DEPTH(k)] is the element at depth index k of a row of the packed left
// operand, or of a column of the packed right one.
#define PACKED_LINE(line)                                                          \
  (packed + packed_offset +                                                        \
   (is_left ? (line) / PANEL_M * panel_stride + left_position((line) % PANEL_M, 0) \
            : (line) / PANEL_N * panel_stride + right_position((line) % PANEL_N, 0)))
#define PACKED_DEPTH(k) (is_left ? left_position(0, k) : right_position(0, k))

// The emulation handles each double as the ulong with the same bits, so that it needs no fp64.
#define SIGN_BIT 0x8000000000000000
// The value that exponent_of returns for Inf and NaN.
#define NOT_FINITE (2047 - 1075)
// The magnitude of a finite double, even a subnormal one, is the integer significand_of(bits) times
// 2^exponent_of(bits).
INLINE int exponent_of(ulong bits) { return max((int)(bits >> 52) & 2047, 1) - 1075; }
INLINE ulong significand_of(ulong bits) {
  return (bits & 0xfffffffffffff) | ((bits >> 52 & 2047) != 0 ? 0x10000000000000 : 0);
}

// Returns the exponent of the power of two by which a row or column is scaled before it is rounded
// to integers. It is the largest that keeps the 2-norm within what this many moduli can represent.
INLINE int scaling_exponent(global const Line* line, int moduli) {
  return ((REACHES[moduli - 1] - line->log_norm) >> 8) - line->top;
}

// Returns (value + 128) modulo the modulus, which is 128 more than a residue of `value` that fits
// in a signed byte. The magnitude of `value` must be under 2^29.
INLINE uint biased_residue(int value, const Modulus modulus) {
  const uint positive = value + modulus.bias;
  return positive - (mul_hi(positive, modulus.inverse) >> 7) * modulus.value;
}

// Reduces four integers modulo the modulus, and returns the residues as four signed bytes in one
// word. The final XOR subtracts the bias of 128 from each byte.
INLINE uint packed_residues(int4 values, const Modulus modulus) {
  return (biased_residue(values.x, modulus) + (biased_residue(values.y, modulus) << 8) +
          (biased_residue(values.z, modulus) << 16) + (biased_residue(values.w, modulus) << 24)) ^
         0x80808080;
}

// Compresses four non-negative sums into one byte each, like a tiny float: an exponent and three
// bits of significand. Rounding is downwards, so a lower bound stays one. unpacked_bound decodes a
// byte.
INLINE uint packed_bounds(int4 values) {
  const uint4 codes = max(as_uint4(convert_float4(values)) >> 20, 126u * 8 + 7) - (126 * 8 + 7);
  return codes.x | codes.y << 8 | codes.z << 16 | codes.w << 24;
}
INLINE float unpacked_bound(uint code) {
  return code == 0 ? 0 : as_float((code + 126 * 8 + 7) << 20);
}

// The signature of every form of the int8 multiply kernel. With `is_bound` it multiplies the small
// integers that the `bound` kernel wrote, and otherwise the residues. The second dimension of the
// grid selects the plane, that is, the modulus.
#define MULTIPLY_KERNEL                                                               \
  kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void multiply_int8( \
      ROOM_ARGUMENTS, int is_bound)
// Begins an int8 multiply kernel. Returns if this launch or this modulus is not needed. Otherwise
// declares the work-group's operands `left` and `right`, its `tile` of the result, its `modulus`,
// and `steps`, the depth in units of TILE_K. Tiles are numbered along bands of eight rows of tiles,
// so that work-groups that run at the same time find each other's operands in the cache.
#define SELECT_TILE()                                                         \
  const int plane = (int)get_group_id(1), band_tiles = 8 * (cols / TILE_N);   \
  if (is_bound ? HEADER->is_settled : plane >= HEADER->moduli) return;        \
  const int band = (int)get_group_id(0) / band_tiles * 8,                     \
            in_band = (int)get_group_id(0) % band_tiles;                      \
  const int band_rows = min(8, rows / TILE_M - band), steps = depth / TILE_K; \
  const long first_row = (band + in_band % band_rows) * TILE_M,               \
             first_col = in_band / band_rows * TILE_N;                        \
  global const char* left = OPERAND_PLANE(true, plane) + first_row * depth;   \
  global const char* right = OPERAND_PLANE(false, plane) + first_col * depth; \
  global char* tile = RESULT_PLANE(plane) + first_col * rows + first_row;     \
  const Modulus modulus = MODULI[plane]

// Converts the int32 sums of four consecutive rows in one column of the result into the four bytes
// that are stored: compressed lower bounds if `is_bound`, and otherwise residues.
#define RESULT_BYTES(sums) (is_bound ? packed_bounds(sums) : packed_residues(sums, modulus))

// Each form of the int8 multiply also defines RUN_K and slot_of_row, which fix the order of an
// operand's bytes within a tile. A run is RUN_K consecutive depth indices of one row or column. The
// first runs of all the tile's rows come first, then all the second runs, and so on. Among those, a
// left row is at position slot_of_row(row), and the right columns are in their natural order.
