// Double precision on int8 units, by the Ozaki scheme II. Each row of the left operand and each
// column of the right one, a line, is scaled by a power of two and rounded to whole numbers. Their
// product is exact modulo each of some small numbers, and the Chinese remainder theorem joins
// those.
//
// The kernels run in this order:
//   measure      finds the norms of the lines
//   quick_guard  finds from those alone how many bits are enough, which may spare the next three
//   bound        writes a small whole number under the size of each element
//   multiply     multiplies those, for a lower bound on the sum of each result's terms' sizes
//   guard        finds how many bits the lines need
//   convert      chooses the number of moduli, and writes the residues
//   multiply     multiplies those, for each modulus
//   reconstruct  joins the products, and writes the result
// If the moduli are too few, the last three do nothing.

#define GROUP_ITEMS (TILE_M / ITEM_M * (TILE_N / ITEM_N) * SUBGROUP)
#define SQUARE_KERNEL NARROW kernel __attribute__((reqd_work_group_size(SIDE, SIDE, 1))) void

typedef struct {
  int value;
  uint inverse;  // 2^39 / value, rounded up.
  int bias;      // 128 more than a multiple of it near 2^29.
  int limb_weights[3];
} Modulus;
constant Modulus MODULI[] = {MODULI_TABLE};

// Logarithms are to base 2, in 256ths. For each number of moduli, the largest of a line's 2-norm
// for which every product of two lines is determined by its residues.
#define LOG_UNIT 256
constant int REACHES[] = {REACHES_TABLE};

typedef struct {
  int moduli;      // Zero if the product is declined.
  int longest;     // The bits of a float: the 2-norm that the lines need, in units of 2^53.
  int is_settled;  // By quick_guard.
} Header;

// Its sizes count in units of 2^top, which is above its largest element.
typedef struct {
  int top, log_norm;
  float norm, sum;   // Upper bounds on the 2-norm and the 1-norm.
  float exact_norm;  // As Header::longest, for none of its elements to be rounded.
  float step;        // Of what `bound` writes.
  int padding[2];
} Line;

// The sizes are in whole tiles. int8_kernel.hpp has the workspace's size.
#define ROOM_ARGUMENTS global char *room, long room_offset, int rows, int cols, int depth
#define HEADER ((global Header*)(room + room_offset))
#define LINES(is_left) ((global Line*)(room + room_offset + 256) + ((is_left) ? 0 : rows))
#define PLANES ((global char*)(LINES(false) + cols))
#define OPERAND_PLANE(is_left, plane) \
  (PLANES + ((long)(plane) * (rows + cols) + ((is_left) ? 0 : rows)) * depth)
#define RESULT_PLANE(plane) (OPERAND_PLANE(true, MAX_MODULI) + (long)(plane)*rows * cols)

// An operand as it was packed for the native multiply, with its lines and their length in reals.
#define OPERAND_ARGUMENTS                                                                   \
  global const ulong *packed, long packed_offset, long panel_stride, int lines, int length, \
      int is_left
#define PACKED_LINE(line)                                                          \
  (packed + packed_offset +                                                        \
   (is_left ? (line) / PANEL_M * panel_stride + left_position((line) % PANEL_M, 0) \
            : (line) / PANEL_N * panel_stride + right_position((line) % PANEL_N, 0)))
#define PACKED_DEPTH(k) (is_left ? left_position(0, k) : right_position(0, k))

// A double is its significand times 2^exponent, also if it is subnormal.
#define SIGN_BIT 0x8000000000000000
#define NOT_FINITE (2047 - 1075)
INLINE int exponent_of(ulong bits) { return max((int)(bits >> 52) & 2047, 1) - 1075; }
INLINE ulong significand_of(ulong bits) {
  return (bits & 0xfffffffffffff) | ((bits >> 52 & 2047) != 0 ? 0x10000000000000 : 0);
}

// By which a line's elements are scaled.
INLINE int shift_of(global const Line* line, int moduli) {
  return ((REACHES[moduli - 1] - line->log_norm) >> 8) - line->top;
}

// For a value under 2^29 in size: 128 more than a residue from -128 on.
INLINE uint biased_residue(int value, const Modulus modulus) {
  const uint positive = value + modulus.bias;
  return positive - (mul_hi(positive, modulus.inverse) >> 7) * modulus.value;
}

INLINE uint packed_residues(int4 values, const Modulus modulus) {
  return (biased_residue(values.x, modulus) + (biased_residue(values.y, modulus) << 8) +
          (biased_residue(values.z, modulus) << 16) + (biased_residue(values.w, modulus) << 24)) ^
         0x80808080;
}

// A bound is kept as a float's exponent and three of its bits, rounded down.
INLINE uint packed_bounds(int4 values) {
  const uint4 codes = max(as_uint4(convert_float4(values)) >> 20, 126u * 8 + 7) - (126 * 8 + 7);
  return codes.x | codes.y << 8 | codes.z << 16 | codes.w << 24;
}
INLINE float unpacked_bound(uint code) {
  return code == 0 ? 0 : as_float((code + 126 * 8 + 7) << 20);
}

// All forms of the multiply begin so. The second dimension of their grid counts the planes. Tiles
// are numbered along bands of eight, so that those running together share cached operands.
#define MULTIPLY_KERNEL                                                               \
  kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void multiply_int8( \
      ROOM_ARGUMENTS, int is_bound)
#define TAKE_TILE()                                                           \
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

// Four neighbours in a column of the result.
#define FINISHED(sums) (is_bound ? packed_bounds(sums) : packed_residues(sums, modulus))

// Each form also defines how a tile's lines lie in a plane: by runs of RUN_K depth indices, and
// within those in the order of slot_of_row, or of the columns.
