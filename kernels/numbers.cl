// Types and arithmetic for every kernel. Build options come from parameters.cpp.

#if COMPUTE_BITS == 64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#else
#define REAL float
#endif

#if STORED_BITS == 64
typedef double stored;
#else
typedef float stored;
#endif

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define UNROLL _Pragma("unroll")
#define ROLLED \
  _Pragma("unroll 1")  // Compiling takes as long as the code is, and a call waits for it.
#define INLINE static inline __attribute__((always_inline))

typedef REAL real;
typedef PASTE(REAL, 2) real2;

// PARTS is the number of reals in one element: 2 when complex, else 1.

// A real factor scales each part alone, so an infinite part does not turn its partner into NaN.
INLINE real2 scaled(real2 factor, real2 value) {
  real2 product;
  product.x = factor.x * value.x;
  product.y = factor.x * value.y;
  if (PARTS == 2 && factor.y != 0) {
    product.x -= factor.y * value.y;
    product.y += factor.y * value.x;
  }
  return product;
}

INLINE real2 read_element(global const stored* at, int conjugate) {
  real2 value;
  value.x = at[0];
  value.y = PARTS == 2 ? at[PARTS - 1] : 0;
  if (conjugate) value.y = -value.y;
  return value;
}

INLINE real2 get_local(local const real* at) {
  return (real2)(at[0], PARTS == 2 ? at[PARTS - 1] : 0);
}

INLINE void put_local(local real* at, real2 value) {
  at[0] = value.x;
  if (PARTS == 2) at[PARTS - 1] = value.y;
}

// The values of `structure`, as problem/shape.hpp numbers them.
#define GENERAL 0
#define SYMMETRIC 1
#define HERMITIAN 2
#define UNIT_TRIANGULAR 4

// Positive inside the stored triangle, zero on the diagonal, negative beyond it.
INLINE long side_of(int structure, int lower, long diagonal, int row, int col) {
  const long below = row - col - diagonal;
  return structure == GENERAL ? 1 : lower ? below : -below;
}

INLINE real2 plus_product(real2 sum, real2 a, real2 b) {
  sum.x += a.x * b.x;
  if (PARTS == 2) {
    sum.x -= a.y * b.y;
    sum.y += a.x * b.y;
    sum.y += a.y * b.x;
  }
  return sum;
}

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
