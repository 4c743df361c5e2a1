// Joins the residues of each element of the product, and writes alpha * product + beta * result.

// For each number of moduli in turn, and each of those: the whole number that its residue is to be
// multiplied by, and that over the moduli's product, in units of 2^-LIMB_BITS.
typedef struct {
  int share, limbs[LIMBS];
} Weight;
constant Weight WEIGHTS[] = {WEIGHTS_TABLE};
constant int PRODUCTS[][LIMBS] = {PRODUCTS_TABLE};

// The double nearest to the sum of these limbs times 2^exponent.
INLINE ulong joined_limbs(const int limbs[LIMBS], int exponent) {
  ulong words[3] = {0, 0, 0};  // Of 60 bits each.
  int carry = 0;
  UNROLL for (int i = 0; i < LIMBS; ++i) {
    carry += limbs[i];
    words[i / 3] |= (ulong)(carry & ((1 << LIMB_BITS) - 1)) << i % 3 * LIMB_BITS;
    carry >>= LIMB_BITS;
  }
  const ulong kWord = (1ul << 60) - 1;
  ulong low = words[0], middle = words[1], high = words[2];
  if (carry < 0) {
    low = (low ^ kWord) + 1;
    middle = (middle ^ kWord) + (low >> 60);
    high = (high ^ (kWord >> LIMB_BITS)) + (middle >> 60);
    low &= kWord;
    middle &= kWord;
  }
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
  return rounded(carry < 0 ? SIGN_BIT : 0,
                 high << zeros | middle >> (64 - zeros) | ((middle << zeros | low) != 0),
                 exponent + 120 - zeros);
}

// A work-item takes four reals of a column. A product that is declined becomes `declined`, unless
// that is zero: then the native multiply follows.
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
    const int col_shift = shift_of(LINES(false) + col, moduli);
    ulong joined[4];
    UNROLL for (int i = 0; i < 4; ++i) {
      const int quotient = (shares[i] + (1 << (LIMB_BITS - 1))) >> LIMB_BITS;
      UNROLL for (int limb = 0; limb < LIMBS; ++limb) limbs[i][limb] -=
          quotient * PRODUCTS[moduli - 1][limb];
      joined[i] = joined_limbs(limbs[i], -shift_of(LINES(true) + first + i, moduli) - col_shift);
    }
    values = (ulong4)(joined[0], joined[1], joined[2], joined[3]);
  }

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
