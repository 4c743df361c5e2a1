// How one real number is stored in a packed operand of the multiply. A cell is the unit of storage
// there, and offsets and positions within packed operands count cells. Normally a real is one cell.
// For the bf16x3 multiply, CELLS is 3, and each float is split into three bfloat16 cells.

#if CELLS == 1
typedef real cell;

INLINE real read_packed(global const cell* at) { return *at; }
INLINE void write_packed(global cell* at, real value) { *at = value; }

#else
// A float is exactly the sum of three bfloat16 numbers, called its high, middle and low terms.
// Rounding each term to nearest leaves two unused bits in the low term. One of those, MARK, flags a
// value whose products could overflow or underflow. A marked value is not split: its low term is a
// NaN, and its other two cells hold the two halves of the float's bits.
typedef ushort cell;

#define HIGH 0
#define MIDDLE 1
#define LOW 2
// The distance, in cells, from one bfloat16 term of a float to the next term of the same float.
#define TERM_STRIDE 256
#define MARK 1u

// Rounds a float to the nearest bfloat16 number, which is a float whose lower 16 bits are zero.
INLINE float nearest_bfloat16(float value) {
  return as_float((as_uint(value) + 0x8000) & 0xffff0000);
}

// Rebuilds a float from its three bfloat16 cells. Each argument holds one cell in its upper 16
// bits, and zeros below. If the low cell has the MARK bit, the other two are the float's own bits.
INLINE float float_from_terms(uint high, uint middle, uint low) {
  const float sum = as_float(high) + (as_float(middle) + as_float(low));
  return low & MARK << 16 ? as_float(high | middle >> 16) : sum;
}

INLINE real read_packed(global const cell* at) {
  return float_from_terms((uint)at[HIGH * TERM_STRIDE] << 16, (uint)at[MIDDLE * TERM_STRIDE] << 16,
                          (uint)at[LOW * TERM_STRIDE] << 16);
}

// Splits a float into three bfloat16 terms. A value that is neither zero nor between 2^-60 and 2^60
// in magnitude, including Inf and NaN, is stored bit for bit instead, and flagged with MARK.
INLINE void write_packed(global cell* at, float value) {
  const uint bits = as_uint(value);
  const bool is_ordinary = bits << 1 == 0 || (fabs(value) >= 0x1p-60f && fabs(value) <= 0x1p60f);
  // Writing -(high - value), and not value - high, keeps the sign of a negative zero in all terms.
  const float high = nearest_bfloat16(value), rest = -(high - value);
  const float middle = nearest_bfloat16(rest), low = -(middle - rest);
  at[HIGH * TERM_STRIDE] = (is_ordinary ? as_uint(high) : bits) >> 16;
  at[MIDDLE * TERM_STRIDE] = is_ordinary ? as_uint(middle) >> 16 : bits;
  at[LOW * TERM_STRIDE] = is_ordinary ? as_uint(low) >> 16 : 0x7fc0 | MARK;
}
#endif
