// The two kernels that turn an fp64 operand into an operand of the int8 multiply. Each work-item
// converts 16 consecutive elements of one row of the left operand, or one column of the right one.

// Begins the `bound` and `convert` kernels. Loads this work-item's 16 doubles into `bits`, with
// zeros beyond the operand's edges. Also declares `own`, the Line with the norms of their row or
// column, and `place`, the offset of their 16 bytes within the operand's int8 matrix.
#define LOAD_16_ELEMENTS()                                                                        \
  const int line = (int)get_global_id(0), first = 16 * (int)get_global_id(1);                     \
  if (first >= depth) return;                                                                     \
  global const Line* own = LINES(is_left) + line;                                                 \
  const int side = is_left ? TILE_M : TILE_N,                                                     \
            slot = is_left ? slot_of_row(line % TILE_M) : line % TILE_N;                          \
  const long place =                                                                              \
      (long)(line - line % side) * depth + (first / RUN_K * side + slot) * RUN_K + first % RUN_K; \
  global const ulong* elements = PACKED_LINE(line) + PACKED_DEPTH(first);                         \
  ulong bits[16];                                                                                 \
  UNROLL for (int i = 0; i < 16; ++i) bits[i] =                                                   \
      line < lines && first + i < length ? elements[PACKED_DEPTH(i)] : 0

// Writes each element's magnitude to plane 0 as a whole number of its line's `step`, rounded down
// and capped at 127. The product of two such matrices bounds sum(|a| * |b|) from below, for the
// guard.
SQUARE_KERNEL bound(ROOM_ARGUMENTS, OPERAND_ARGUMENTS) {
  if (HEADER->is_settled) return;
  LOAD_16_ELEMENTS();
  const int lowest = own->top + ilogb(own->step) - 29;
  uint words[4] = {0, 0, 0, 0};
  UNROLL for (int i = 0; i < 16; ++i) {
    const float steps =
        (float)(uint)(significand_of(bits[i]) >> 29) * power_of_two(exponent_of(bits[i]) - lowest);
    words[i / 4] |= (uint)fmin(steps, 127.0f) << i % 4 * 8;
  }
  *(global uint4*)(OPERAND_PLANE(is_left, 0) + place) =
      (uint4)(words[0], words[1], words[2], words[3]);
}

// Multiplies a double by 2^shift and rounds it to the nearest integer. Returns that integer as four
// limbs (digits) of LIMB_BITS bits, the lowest first, each with the sign of the double.
INLINE int4 limbs_of(ulong bits, int shift) {
  const int up = exponent_of(bits) + shift, down = min(-up, 62);
  const ulong significand = significand_of(bits);
  // The integer is under 2^80. `low` supplies its bits 0 to 59, and `high` those from bit 60 on.
  const ulong low =
      up >= 0 ? (up < 64 ? significand << up : 0) : (significand + (1ul << (down - 1))) >> down;
  const ulong high = up <= 7   ? 0
                     : up < 60 ? significand >> (60 - up)
                               : significand << min(up - 60, 20);
  const int4 limbs =
      (int4)((int)low, (int)(low >> LIMB_BITS), (int)(low >> 2 * LIMB_BITS), (int)high) &
      ((1 << LIMB_BITS) - 1);
  return (bits & SIGN_BIT) != 0 ? -limbs : limbs;
}

// Chooses the number of moduli from the guard's finding, and records it in the workspace's header.
// Then scales the operand, rounds it to integers, and writes one int8 matrix of residues for each
// modulus.
SQUARE_KERNEL convert(ROOM_ARGUMENTS, OPERAND_ARGUMENTS) {
  const int moduli = moduli_for(as_float(HEADER->longest));
  if (is_left && get_global_id(0) == 0 && get_global_id(1) == 0) HEADER->moduli = moduli;
  if (moduli == 0) return;
  LOAD_16_ELEMENTS();
  const int shift = scaling_exponent(own, moduli);
  int4 limbs[16];
  UNROLL for (int i = 0; i < 16; ++i) limbs[i] = limbs_of(bits[i], shift);
  ROLLED for (int plane = 0; plane < moduli; ++plane) {
    const Modulus modulus = MODULI[plane];
// FOLDED_LIMBS(i) is congruent to element i's integer modulo this modulus, and small enough for
// packed_residues. WORD(i) holds the residues of elements i to i + 3.
#define FOLDED_LIMBS(i)                                                                       \
  (limbs[i].x + limbs[i].y * modulus.limb_weights[0] + limbs[i].z * modulus.limb_weights[1] + \
   limbs[i].w * modulus.limb_weights[2])
#define WORD(i)                                                                               \
  packed_residues(                                                                            \
      (int4)(FOLDED_LIMBS(i), FOLDED_LIMBS(i + 1), FOLDED_LIMBS(i + 2), FOLDED_LIMBS(i + 3)), \
      modulus)
    *(global uint4*)(OPERAND_PLANE(is_left, plane) + place) =
        (uint4)(WORD(0), WORD(4), WORD(8), WORD(12));
  }
}
