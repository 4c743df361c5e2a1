// The last step of the emulation: recovers each element of the product from its residues, by the
// Chinese remainder theorem, and writes alpha * product + beta * result.

// The weight by which the Chinese remainder theorem multiplies the residue for one modulus. `limbs`
// is that integer, in digits of LIMB_BITS bits with the lowest first. `share` is the weight divided
// by the product of all moduli in use, in units of 2^-LIMB_BITS.
typedef struct {
  int share, limbs[LIMBS];
} Weight;
// The weights depend on how many moduli are in use. The n weights for n moduli begin at index n (n
// - 1) / 2.
constant Weight WEIGHTS[] = {WEIGHTS_TABLE};
// PRODUCTS[n - 1] is the product of the first n moduli, in limbs.
constant int PRODUCTS[][LIMBS] = {PRODUCTS_TABLE};

// Returns the bits of the double nearest to a long integer times 2^exponent. The integer is the sum
// of limbs[i] * 2^(i * LIMB_BITS), where a limb may be negative or wider than LIMB_BITS.
INLINE ulong limbs_to_double(const int limbs[LIMBS], int exponent) {
  // Propagate the carries, and gather the limbs into three words of 60 bits, the lowest first.
  ulong words[3] = {0, 0, 0};
  int carry = 0;
  UNROLL for (int i = 0; i < LIMBS; ++i) {
    carry += limbs[i];
    words[i / 3] |= (ulong)(carry & ((1 << LIMB_BITS) - 1)) << i % 3 * LIMB_BITS;
    carry >>= LIMB_BITS;
  }
  const ulong kWord = (1ul << 60) - 1;
  ulong low = words[0], middle = words[1], high = words[2];
  // A final borrow means that the integer is negative, so negate its two's complement form.
  if (carry < 0) {
    low = (low ^ kWord) + 1;
    middle = (middle ^ kWord) + (low >> 60);
    high = (high ^ (kWord >> LIMB_BITS)) + (middle >> 60);
    low &= kWord;
    middle &= kWord;
  }
  // Shift whole words up until the highest one is not zero.
  UNROLL for (int i = 0; i < 2; ++i) {
    if (high != 0) continue;
    high = middle;
    middle = low;
    low = 0;
    exponent -= 60;
  }
  if (high == 0) return 0;
  const int zeros = (int)clz(high);
  middle <<= 4;
  return nearest_double(carry < 0 ? SIGN_BIT : 0,
                        high << zeros | middle >> (64 - zeros) | ((middle << zeros | low) != 0),
                        exponent + 120 - zeros);
}

// Each work-item computes four consecutive reals of one column of the result. If the guard has
// declined the product and `declined` is zero, nothing is written, and the native multiply follows.
// A device without fp64 has no native multiply, so there `declined` is a NaN, which is written to
// every element to tell the host.
SQUARE_KERNEL reconstruct(ROOM_ARGUMENTS, global ulong* result, long offset, long row_stride,
                          long col_stride, int result_rows, int result_cols, ulong2 alpha,
                          ulong2 beta, ulong declined) {
  const int moduli = HEADER->moduli, first = 4 * (int)get_global_id(0), col = (int)get_global_id(1);
  if ((moduli == 0 && declined == 0) || first >= result_rows * PARTS || col >= result_cols) return;
  ulong4 values = declined;
  if (moduli > 0) {
    int limbs[4][LIMBS] = {}, shares[4] = {};
    for (int plane = 0; plane < moduli; ++plane) {
      const int word = *(global const int*)(RESULT_PLANE(plane) + (long)col * rows + first);
      const Weight weight = WEIGHTS[moduli * (moduli - 1) / 2 + plane];
      UNROLL for (int i = 0; i < 4; ++i) {
        const int residue = (char)(word >> 8 * i);
        shares[i] += residue * weight.share;
        UNROLL for (int limb = 0; limb < LIMBS; ++limb) limbs[i][limb] +=
            residue * weight.limbs[limb];
      }
    }
    const int col_shift = scaling_exponent(LINES(false) + col, moduli);
    ulong doubles[4];
    UNROLL for (int i = 0; i < 4; ++i) {
      // The weighted sum of residues is the true value plus a multiple of the product of the
      // moduli. Rounding the sum of the shares gives that multiple, which is subtracted.
      const int quotient = (shares[i] + (1 << (LIMB_BITS - 1))) >> LIMB_BITS;
      UNROLL for (int limb = 0; limb < LIMBS; ++limb) limbs[i][limb] -=
          quotient * PRODUCTS[moduli - 1][limb];
      doubles[i] =
          limbs_to_double(limbs[i], -scaling_exponent(LINES(true) + first + i, moduli) - col_shift);
    }
    values = (ulong4)(doubles[0], doubles[1], doubles[2], doubles[3]);
  }

  // Write two reals at a time. In a real matrix's last row there may be no second element. `second`
  // then equals `at`, and the later store to `at` overwrites the unwanted value.
  ROLLED for (int row = first / PARTS; row < min((first + 4) / PARTS, result_rows);
              row += 2 / PARTS) {
    global ulong* at = result + (offset + row * row_stride + col * col_stride) * PARTS;
    global ulong* second = at + (PARTS == 2 ? 1 : row + 1 < result_rows ? row_stride : 0);
    ulong2 value = soft_scaled(alpha, values.lo);
    if (moduli > 0 && !(is_zero(beta.x) && is_zero(beta.y))) {
      const ulong2 old = soft_scaled(beta, (ulong2)(*at, *second));
      value = (ulong2)(soft_sum(value.x, old.x), soft_sum(value.y, old.y));
    }
    *second = value.y;
    *at = value.x;
    values.lo = values.hi;
  }
}
