// Division of real and complex numbers.

#if COMPUTE_BITS == 64
#define REAL_MAX DBL_MAX
#define REAL_MIN DBL_MIN
#else
#define REAL_MAX FLT_MAX
#define REAL_MIN FLT_MIN
#endif

// The power of two that takes a number away from the ends of the range.
INLINE real taming_factor(real2 value) {
  const real size = fmax(fabs(value.x), fabs(value.y));
  return size > REAL_MAX / 4 ? 0.25f : size < REAL_MIN * 0x1p60f ? 0x1p60f : 1;
}

// Smith's method. Its sums would overflow, or lose digits, at the ends of the range.
INLINE real2 divided(real2 value, real2 by) {
  if (PARTS == 1 || by.y == 0) return (real2)(value.x / by.x, PARTS == 2 ? value.y / by.x : 0);
  const real above = taming_factor(value), below = taming_factor(by);
  value *= above;
  by *= below;
  if (fabs(by.x) < fabs(by.y)) {
    value = (real2)(value.y, -value.x);
    by = (real2)(by.y, -by.x);
  }
  const real ratio = by.y / by.x;
  return (real2)(value.x + value.y * ratio, value.y - value.x * ratio) / (by.x + by.y * ratio) *
         (below / above);
}
