// Division of real and complex numbers.

#if COMPUTE_BITS == 64
#define REAL_MAX DBL_MAX
#define REAL_MIN DBL_MIN
#else
#define REAL_MAX FLT_MAX
#define REAL_MIN FLT_MIN
#endif

// Returns the power of two by which to scale `value` so that complex division neither overflows nor
// underflows: 1/4 for a huge value, 2^60 for a tiny one, and otherwise 1.
INLINE real range_safe_scale(real2 value) {
  const real size = fmax(fabs(value.x), fabs(value.y));
  return size > REAL_MAX / 4 ? 0.25f : size < REAL_MIN * 0x1p60f ? 0x1p60f : 1;
}

// Returns value / by. Complex division uses Smith's method. Both operands are first scaled by
// powers of two, since the method's sums would overflow for huge operands and lose digits for tiny
// ones.
INLINE real2 divided(real2 value, real2 by) {
  if (PARTS == 1 || by.y == 0) return (real2)(value.x / by.x, PARTS == 2 ? value.y / by.x : 0);
  const real numerator_scale = range_safe_scale(value), denominator_scale = range_safe_scale(by);
  value *= numerator_scale;
  by *= denominator_scale;
  if (fabs(by.x) < fabs(by.y)) {
    value = (real2)(value.y, -value.x);
    by = (real2)(by.y, -by.x);
  }
  const real ratio = by.y / by.x;
  return (real2)(value.x + value.y * ratio, value.y - value.x * ratio) / (by.x + by.y * ratio) *
         (denominator_scale / numerator_scale);
}
