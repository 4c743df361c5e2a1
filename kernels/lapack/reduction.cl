// What the reductions to tridiagonal and to bidiagonal form share.

// A work-group of SYMV_ITEMS takes a tile. A lane has some of its rows, and a slice some columns.
#define SYMV_LANES 16
#define SYMV_SLICES (SYMV_ITEMS / SYMV_LANES)
#define SYMV_ROWS (SYMV_TILE / SYMV_LANES)

// One of ITEMS adds up the tiles' parts. A lane has a row, and a slice some of its terms.
#define LATRD_SLICES (ITEMS / LATRD_LANES)
#define DOT_PARTS (ITEMS > SYMV_TILE ? ITEMS / SYMV_TILE : 1)

// The square of `negligible_length`, which parameters.hpp explains.
#define NEGLIGIBLE_SQUARE two_to(2 * NEGLIGIBLE_EXPONENT)

INLINE real2 sum_of_local(local const real (*values)[PARTS], const int count) {
  real2 sum = 0;
  UNROLL for (int i = 0; i < count; ++i) sum += get_local(values[i]);
  return sum;
}

INLINE real2 add_up_group(real2 own, local real2* sums) {
  add_up_strands(own, sums);
  real2 all = 0;
  UNROLL for (int strand = 0; strand < LEAF; ++strand) all += sums[strand * STRAND_ITEMS];
  return all;
}

// In a matrix whose norm is near 1. A negligible tail counts as zeros.
INLINE Reflector scaled_reflector(real2 alpha, real squares) {
  const bool has_tail = squares >= NEGLIGIBLE_SQUARE;
  Reflector reflector =
      reflector_for(alpha, has_tail ? squares : 0,
                    !has_tail && (alpha.y == 0 || real_dot(alpha, alpha) < NEGLIGIBLE_SQUARE));
  if (!has_tail) reflector.factor = 0;
  return reflector;
}
