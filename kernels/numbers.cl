// Types and arithmetic for every kernel. Build options come from parameters.cpp.

#if HOLDS_BITS
// The device has no fp64. It only packs doubles, as their bits.
#define REAL ulong
#elif COMPUTE_BITS == 64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#else
#define REAL float
#endif

#if HOLDS_BITS
typedef ulong stored;
#elif STORED_BITS == 64
typedef double stored;
#else
typedef float stored;
#endif

typedef REAL real;
typedef PASTE(REAL, 2) real2;

#if HOLDS_BITS
#define ONE 0x3ff0000000000000
#define NEGATED(value) ((value) ^ 0x8000000000000000)
#else
#define ONE 1
#define NEGATED(value) (-(value))
#endif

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
  if (conjugate) value.y = NEGATED(value.y);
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
