// Makes Householder reflectors, for the QR factorisation and for the reductions to condensed form.

// Dividing by two to this power brings `size` near 1, so that squares neither overflow nor vanish.
// These work on the bits, since ilogb and ldexp are long routines on a GPU.
#if STORED_BITS == 64
INLINE int exponent_of(real size) {
  return clamp((int)(as_long(size) >> 52 & 0x7ff) - 1023, -1020, 1020);
}
INLINE real two_to(int exponent) { return as_double((long)(exponent + 1023) << 52); }
#else
INLINE int exponent_of(real size) { return clamp((as_int(size) >> 23 & 0xff) - 127, -124, 124); }
INLINE real two_to(int exponent) { return as_float((exponent + 127) << 23); }
#endif
INLINE real scale_for(real size) { return two_to(-exponent_of(size)); }

// As larfg. `factor` turns the column below the diagonal into the reflector.
typedef struct {
  real beta;
  real2 tau, factor;
} Reflector;

// From the diagonal element and the sum of the squares below it.
INLINE Reflector reflector_for(real2 alpha, real squares, bool is_identity) {
  if (is_identity) return (Reflector){alpha.x, (real2)(0), (real2)(0)};
  const real beta = -copysign(sqrt(squares + dot(alpha, alpha)), alpha.x);
  const real2 lead = (real2)(alpha.x - beta, alpha.y);
  return (Reflector){beta, divided(-lead, (real2)(beta, 0)), divided((real2)(1, 0), lead)};
}

INLINE real2 inverse_of_tau(real2 tau) {
  return tau.x == 0 ? (real2)(INFINITY, 0) : divided((real2)(1, 0), conjugated(tau));
}
