// How a real lies in a packed micro-panel: in CELLS cells. Offsets and positions there count cells.

#if CELLS == 1
typedef real cell;

INLINE real read_packed(global const cell* at) { return *at; }
INLINE void write_packed(global cell* at, real value) { *at = value; }

#else
// A float is exactly the sum of three bfloat16 numbers. Rounding each to nearest leaves the lowest
// with two bits to spare. One of them marks a value whose products could leave the normal range.
// The lowest is then a NaN, and the other two hold the value's bits as they are.
typedef ushort cell;

#define HIGH 0
#define MIDDLE 1
#define LOW 2
#define TERM_STRIDE 256  // From one term of a value to the next.
#define MARK 1u

INLINE float leading_term(float value) { return as_float((as_uint(value) + 0x8000) & 0xffff0000); }

// Each term is the upper half of its argument, and the lower half is zero.
INLINE float joined(uint high, uint middle, uint low) {
  const float sum = as_float(high) + (as_float(middle) + as_float(low));
  return low & MARK << 16 ? as_float(high | middle >> 16) : sum;
}

INLINE real read_packed(global const cell* at) {
  return joined((uint)at[HIGH * TERM_STRIDE] << 16, (uint)at[MIDDLE * TERM_STRIDE] << 16,
                (uint)at[LOW * TERM_STRIDE] << 16);
}

INLINE void write_packed(global cell* at, float value) {
  const uint bits = as_uint(value);
  const bool is_ordinary = bits << 1 == 0 || (fabs(value) >= 0x1p-60f && fabs(value) <= 0x1p60f);
  // Subtracting this way round keeps the sign of a zero.
  const float high = leading_term(value), rest = -(high - value);
  const float middle = leading_term(rest), low = -(middle - rest);
  at[HIGH * TERM_STRIDE] = (is_ordinary ? as_uint(high) : bits) >> 16;
  at[MIDDLE * TERM_STRIDE] = is_ordinary ? as_uint(middle) >> 16 : bits;
  at[LOW * TERM_STRIDE] = is_ordinary ? as_uint(low) >> 16 : 0x7fc0 | MARK;
}
#endif
