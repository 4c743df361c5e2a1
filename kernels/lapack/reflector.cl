// Makes Householder reflectors, for the QR factorisation and for the reductions to tridiagonal and
// bidiagonal form.

// exponent_of returns the binary exponent of `size`, clamped so that both 2^exponent and its
// reciprocal are normal numbers, and power_of_two returns 2^exponent. Both work directly on the
// bits, since ilogb and ldexp are long routines on a GPU.
#if STORED_BITS == 64
INLINE int exponent_of(real size) {
  return clamp((int)(as_long(size) >> 52 & 0x7ff) - 1023, -1020, 1020);
}
INLINE real power_of_two(int exponent) { return as_double((long)(exponent + 1023) << 52); }
#else
INLINE int exponent_of(real size) { return clamp((as_int(size) >> 23 & 0xff) - 127, -124, 124); }
INLINE real power_of_two(int exponent) { return as_float((exponent + 127) << 23); }
#endif
// Returns the power of two that brings `size` near 1, so that squares of numbers of that size
// neither overflow nor underflow.
INLINE real scale_for(real size) { return power_of_two(-exponent_of(size)); }

// A Householder reflector H = I - tau v v', as LAPACK's larfg makes it. `beta` is the value that
// replaces the column's leading element. v begins with 1, and goes on with the rest of the column
// times `factor`.
typedef struct {
  real beta;
  real2 tau, factor;
} Reflector;

// Makes the reflector for a column from its leading element `alpha` and the sum of the `squares` of
// the elements below that. With `is_identity` the column needs no reflection, and tau is zero.
INLINE Reflector reflector_for(real2 alpha, real squares, bool is_identity) {
  if (is_identity) return (Reflector){alpha.x, (real2)(0), (real2)(0)};
  const real beta = -copysign(sqrt(squares + dot(alpha, alpha)), alpha.x);
  const real2 lead = (real2)(alpha.x - beta, alpha.y);
  return (Reflector){beta, divided(-lead, (real2)(beta, 0)), divided((real2)(1, 0), lead)};
}

// Returns 1 / conj(tau) for a Householder reflector, or infinity if tau is zero, which is the
// identity.
INLINE real2 inverse_of_tau(real2 tau) {
  return tau.x == 0 ? (real2)(INFINITY, 0) : divided((real2)(1, 0), conjugated(tau));
}
