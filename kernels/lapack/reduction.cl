// Code that the reductions to tridiagonal form (sytrd.cl) and to bidiagonal form (gebrd.cl) share.
// Both alternate between two kernels. The first multiplies the matrix by a vector, tile by tile,
// and the second adds up the tiles' partial sums and finishes a Householder reflector.

// In the matrix-vector kernels, a work-group of SYMV_ITEMS work-items takes one square tile with
// the side SYMV_TILE. Its work-items form a grid of lanes by slices. The lane selects a work-item's
// SYMV_ROWS rows, which lie SYMV_LANES apart, and the slice its columns, which lie SYMV_SLICES
// apart.
#define SYMV_LANES 16
#define SYMV_SLICES (SYMV_ITEMS / SYMV_LANES)
#define SYMV_ROWS (SYMV_TILE / SYMV_LANES)

// In the kernels that add up the tiles' partial sums, the ITEMS work-items form a grid of
// LATRD_LANES lanes by LATRD_SLICES slices. Each lane has one row, and the slices share out that
// row's terms.
#define LATRD_SLICES (ITEMS / LATRD_LANES)
// The number of work-items that share the summation of each dot product with an earlier vector of
// the panel. There are up to SYMV_TILE such dot products.
#define DOT_PARTS (ITEMS > SYMV_TILE ? ITEMS / SYMV_TILE : 1)

// A sum of squares below this threshold may have lost digits to underflow, and counts as zero. It
// is the square of `negligible_length` in kernels/parameters.hpp.
#define NEGLIGIBLE_SQUARE power_of_two(2 * NEGLIGIBLE_EXPONENT)

// Returns the sum of `count` consecutive elements in local memory.
INLINE real2 sum_of_local(local const real (*values)[PARTS], const int count) {
  real2 sum = 0;
  UNROLL for (int i = 0; i < count; ++i) sum += get_local(values[i]);
  return sum;
}

// Returns to every work-item the sum of `own` over the work-group. `sums` is scratch for ITEMS
// values.
INLINE real2 add_up_group(real2 own, local real2* sums) {
  add_up_teams(own, sums);
  real2 all = 0;
  UNROLL for (int team = 0; team < LEAF; ++team) all += sums[team * TEAM_ITEMS];
  return all;
}

// Makes the Householder reflector for a column of a matrix that has been scaled to a norm near 1.
// `alpha` is the column's leading element, and `squares` the sum of the squares of the tail below
// it. A tail so small that its squares may have underflowed is treated as zeros.
INLINE Reflector scaled_reflector(real2 alpha, real squares) {
  const bool has_tail = squares >= NEGLIGIBLE_SQUARE;
  Reflector reflector =
      reflector_for(alpha, has_tail ? squares : 0,
                    !has_tail && (alpha.y == 0 || real_dot(alpha, alpha) < NEGLIGIBLE_SQUARE));
  if (!has_tail) reflector.factor = 0;
  return reflector;
}
