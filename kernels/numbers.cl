// The number types, and the complex arithmetic, of the BLAS and LAPACK kernels. parameters.cpp sets
// these macros as build options:
//   PARTS         the number of reals in one matrix element: 2 if complex, else 1
//   STORED_BITS   the width of a real in the user's matrices: 32 or 64
//   COMPUTE_BITS  the width of a real in arithmetic, which may be greater
//   HOLDS_BITS    1 if the device has no fp64, and moves doubles as 64-bit integers

#if HOLDS_BITS
// The device has no fp64. This program then only packs doubles for the int8 emulation, and handles
// each double as the integer with the same bits.
#define REAL ulong
#elif COMPUTE_BITS == 64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#else
#define REAL float
#endif

// `stored` is the type of a real number in an unpacked matrix in device memory.
#if HOLDS_BITS
typedef ulong stored;
#elif STORED_BITS == 64
typedef double stored;
#else
typedef float stored;
#endif

// `real` is the type in which kernels compute. A `real2` usually holds one matrix element: x is its
// real part, and y its imaginary part, which is zero in the real precisions.
typedef REAL real;
typedef PASTE(REAL, 2) real2;

// The constant 1 and negation, in forms that also work when a double is held as an integer.
#if HOLDS_BITS
#define ONE 0x3ff0000000000000
#define NEGATED(value) ((value) ^ 0x8000000000000000)
#else
#define ONE 1
#define NEGATED(value) (-(value))
#endif

// Returns the complex product factor * value. A factor with no imaginary part multiplies each part
// of `value` separately, so that an infinity in one part does not turn the other into NaN.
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

// Reads one real or complex matrix element from global memory, and conjugates it on request.
INLINE real2 read_element(global const stored* at, int conjugate) {
  real2 value;
  value.x = at[0];
  value.y = PARTS == 2 ? at[PARTS - 1] : 0;
  if (conjugate) value.y = NEGATED(value.y);
  return value;
}

// get_local and put_local read and write one real or complex element in local memory.
INLINE real2 get_local(local const real* at) {
  return (real2)(at[0], PARTS == 2 ? at[PARTS - 1] : 0);
}

INLINE void put_local(local real* at, real2 value) {
  at[0] = value.x;
  if (PARTS == 2) at[PARTS - 1] = value.y;
}

// The values of a kernel's `structure` argument, which must match the enum Structure in
// problem/shape.hpp. The missing value, 3, is a triangular matrix with a stored diagonal.
#define GENERAL 0
#define SYMMETRIC 1
#define HERMITIAN 2
#define UNIT_TRIANGULAR 4

// Tells where (row, col) lies in a triangular, symmetric or Hermitian matrix. The result is
// positive inside the stored triangle, zero on the diagonal, and negative in the triangle that is
// not stored. It is always 1 for a general matrix. `diagonal` is the value of row - col on the
// diagonal, which need not be zero in a block of a larger matrix.
INLINE long triangle_side(int structure, int lower, long diagonal, int row, int col) {
  const long below = row - col - diagonal;
  return structure == GENERAL ? 1 : lower ? below : -below;
}

// Returns sum + a * b, for real or complex elements.
INLINE real2 plus_product(real2 sum, real2 a, real2 b) {
  sum.x += a.x * b.x;
  if (PARTS == 2) {
    sum.x -= a.y * b.y;
    sum.y += a.x * b.y;
    sum.y += a.y * b.x;
  }
  return sum;
}
