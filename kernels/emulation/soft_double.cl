// Addition and multiplication of doubles in integer arithmetic, for devices without fp64. Each
// double is passed as the ulong with the same bits, and results are rounded to nearest as IEEE 754
// requires.

#define ONE_BITS 0x3ff0000000000000
#define INFINITY_BITS 0x7ff0000000000000
#define NAN_BITS 0x7ff8000000000000

INLINE bool is_zero(ulong bits) { return bits << 1 == 0; }
INLINE bool is_nan(ulong bits) { return (bits & ~SIGN_BIT) > INFINITY_BITS; }

// Shifts `value` right, and sets the lowest bit of the result if any set bit was shifted out. That
// sticky bit lets later rounding tell an exact tie from a value just above it.
INLINE ulong shift_right_sticky(ulong value, int by) {
  return by == 0 ? value : by > 63 ? value != 0 : value >> by | (value << (64 - by) != 0);
}

// Returns the bits of the double nearest to magnitude * 2^exponent, with ties to even. `sign` is 0
// or SIGN_BIT. Overflow gives an infinity, and underflow a subnormal number or zero.
INLINE ulong nearest_double(ulong sign, ulong magnitude, int exponent) {
  if (magnitude == 0) return sign;
  const int zeros = (int)clz(magnitude), field = exponent - zeros + 63 + 1023;
  if (field >= 2047) return sign | INFINITY_BITS;
  magnitude = shift_right_sticky(magnitude << zeros, max(1 - field, 0));
  const uint rest = (uint)magnitude & 2047, is_odd = (uint)magnitude >> 11 & 1;
  return sign | (((ulong)max(field - 1, 0) << 52) + (magnitude >> 11) + (rest + is_odd > 1024));
}

static ulong soft_product(ulong a, ulong b) {
  const ulong sign = (a ^ b) & SIGN_BIT;
  if (is_nan(a) || is_nan(b)) return is_nan(a) ? a : b;
  if (max(exponent_of(a), exponent_of(b)) == NOT_FINITE)
    return is_zero(a) || is_zero(b) ? NAN_BITS : sign | INFINITY_BITS;
  if (is_zero(a) || is_zero(b)) return sign;
  const int a_zeros = (int)clz(significand_of(a)), b_zeros = (int)clz(significand_of(b));
  const ulong x = significand_of(a) << a_zeros, y = significand_of(b) << b_zeros;
  return nearest_double(sign, mul_hi(x, y) | (x * y != 0),
                        exponent_of(a) - a_zeros + exponent_of(b) - b_zeros + 64);
}

static ulong soft_sum(ulong a, ulong b) {
  const bool is_a_larger = a << 1 >= b << 1, subtracts = ((a ^ b) & SIGN_BIT) != 0;
  const ulong large = is_a_larger ? a : b, small = is_a_larger ? b : a;
  const int exponent = exponent_of(large);
  if (exponent == NOT_FINITE)
    return subtracts && large << 1 == small << 1 && !is_nan(large) ? NAN_BITS : large;
  const ulong x = significand_of(large) << 10,
              y = shift_right_sticky(significand_of(small) << 10, exponent - exponent_of(small));
  return subtracts && x == y
             ? 0
             : nearest_double(large & SIGN_BIT, subtracts ? x - y : x + y, exponent - 10);
}

// Returns factor * value in software fp64, as `scaled` in numbers.cl does in hardware. `value` is
// one complex number or, in a real precision, two real numbers that are each multiplied by
// factor.x.
INLINE ulong2 soft_scaled(ulong2 factor, ulong2 value) {
  ulong2 product = value ^ (factor.x & SIGN_BIT);
  if ((factor.x & ~SIGN_BIT) != ONE_BITS)
    product = (ulong2)(soft_product(factor.x, value.x), soft_product(factor.x, value.y));
  if (PARTS == 1 || is_zero(factor.y)) return product;
  return (ulong2)(soft_sum(product.x, soft_product(factor.y ^ SIGN_BIT, value.y)),
                  soft_sum(product.y, soft_product(factor.y, value.x)));
}
