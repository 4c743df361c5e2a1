// Finds how many bits the lines need for the product to be as accurate as an ordinary one.

INLINE float power_of_two(int exponent) { return as_float(max(exponent + 127, 0) << 23); }

// Of some of a line's elements. `lowest` is the exponent of the lowest bit that is set.
typedef struct {
  int top, lowest;
  float sum, squares;
} Sizes;

INLINE Sizes joined_sizes(Sizes a, Sizes b) {
  const int top = max(a.top, b.top);
  const float of_a = power_of_two(a.top - top), of_b = power_of_two(b.top - top);
  return (Sizes){top, min(a.lowest, b.lowest), a.sum * of_a + b.sum * of_b,
                 a.squares * of_a * of_a + b.squares * of_b * of_b};
}

// Zeros have no exponent.
INLINE Sizes sizes_of(ulong bits) {
  const ulong significand = significand_of(bits);
  const int exponent = exponent_of(bits);
  const float size = significand == 0 ? 0 : (float)((uint)(significand >> 29) + 1) * 0x1p-24f;
  const int lowest = exponent + 63 - (int)clz(significand & -significand);
  return (Sizes){exponent + 53, significand == 0 ? 4096 : lowest, size, size * size};
}

// A work-group takes SIDE lines.
SQUARE_KERNEL measure(ROOM_ARGUMENTS, OPERAND_ARGUMENTS) {
  local Sizes parts[SIDE][SIDE];
  const int line = (int)get_global_id(0), strand = (int)get_local_id(1);
  global const ulong* elements = PACKED_LINE(line);
  Sizes all = sizes_of(0);
  for (int k = strand; line < lines && k < length; k += 4 * SIDE) {
    ulong bits[4];
    UNROLL for (int i = 0; i < 4; ++i) bits[i] =
        k + i * SIDE < length ? elements[PACKED_DEPTH(k + i * SIDE)] : 0;
    UNROLL for (int i = 0; i < 4; ++i) all = joined_sizes(all, sizes_of(bits[i]));
  }
  parts[strand][line % SIDE] = all;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (strand > 0) return;
  for (int i = 1; i < SIDE; ++i) all = joined_sizes(all, parts[i][line % SIDE]);

  // The margins cover the rounding of these sums, and of the elements.
  global Line* out = LINES(is_left) + line;
  const float norm = sqrt(all.squares) * 1.002f;
  const int log_norm = norm > 0 ? (int)ceil(log2(norm) * LOG_UNIT) : 0;
  const int exact_bits = min(all.top - all.lowest, 140);
  out->top = all.top;
  out->log_norm = log_norm;
  out->norm = all.top - 53 == NOT_FINITE ? INFINITY : norm;
  out->sum = all.sum * 1.002f;
  out->exact_norm = norm > 0 ? exp2((float)log_norm / LOG_UNIT + (float)(exact_bits - 53)) : 0;
  // A few large elements must not hide the others.
  out->step = power_of_two(min(-7, ilogb(fmax(norm * rsqrt((float)length), 0x1p-60f)) - 5));
}

// The 2-norm that two lines need, whose product has terms whose sizes add up to at least `terms`.
//
// Rounding a line of 2-norm N changes each element by up to its norm / N. The error is to stay
// within so many roundings of `terms`: under half the number of terms that count, and at most 15.
// An ordinary product may be off by one for each term.
INLINE float needed_norm(const Line a, const Line b, float terms) {
  if (a.norm == INFINITY || b.norm == INFINITY) return INFINITY;
  if (a.norm == 0 || b.norm == 0) return 0;
  const float allowed = clamp(terms / 2, 0.25f, 15.0f) * terms,
              exact = fmax(a.exact_norm, b.exact_norm);
  const float error = a.norm * b.sum + b.norm * a.sum;
  return error < exact * allowed ? error / allowed : exact;
}

// Zero if even all are too few.
INLINE int moduli_for(float longest) {
  const float needed = (log2(fmax(longest, 0x1p-60f)) + 53) * LOG_UNIT + 1;
  int moduli = 0;
  for (int count = MAX_MODULI; count > 0 && (float)REACHES[count - 1] >= needed; --count)
    moduli = count;
  return moduli;
}

// The worst of an operand's lines in each respect. These are the bits of floats, for the atomics.
typedef struct {
  int norm, cosine;               // The least.
  int sum_over_norm, exact_norm;  // The largest.
} Extremes;

// The cosine is of the angle between the sizes of a line's elements and a vector of ones.
INLINE void find_extremes(local Extremes* all, global const Line* lines, int count, int length) {
  float norm = INFINITY, cosine = 1, sum_over_norm = 0, exact_norm = 0;
  for (int i = (int)(get_local_id(1) * SIDE + get_local_id(0)); i < count; i += SIDE * SIDE) {
    const Line line = lines[i];
    if (line.norm == 0) continue;
    // Less the margins of `measure`, and what it has rounded each element up by.
    const float least_sum = fmax(line.sum * 0.997f - (float)length * 0x1p-24f, 0.0f);
    norm = fmin(norm, line.norm);
    cosine = fmin(cosine, least_sum / line.norm * rsqrt((float)length));
    sum_over_norm = fmax(sum_over_norm, line.sum / line.norm);
    exact_norm = fmax(exact_norm, line.norm == INFINITY ? INFINITY : line.exact_norm);
  }
  atomic_min(&all->norm, as_int(norm));
  atomic_min(&all->cosine, as_int(cosine));
  atomic_max(&all->sum_over_norm, as_int(sum_over_norm));
  atomic_max(&all->exact_norm, as_int(exact_norm));
}

INLINE Line worst_line(const Extremes all) {
  const float norm = as_float(all.norm);
  return (Line){0, 0, norm, norm * as_float(all.sum_over_norm), as_float(all.exact_norm)};
}

// The sizes of a product's terms add up to the lines' norms times the cosine of the angle between
// the lines' sizes, and that angle is at most the sum of their angles to a vector of ones. For
// dense data this bound is nearly as good as a product of sizes. It runs as one work-group.
SQUARE_KERNEL quick_guard(ROOM_ARGUMENTS, int length) {
  local Extremes left, right;
  const bool leads = get_local_id(0) == 0 && get_local_id(1) == 0;
  if (leads) left = right = (Extremes){as_int(INFINITY), as_int(1.0f), 0, 0};
  barrier(CLK_LOCAL_MEM_FENCE);
  find_extremes(&left, LINES(true), rows, length);
  find_extremes(&right, LINES(false), cols, length);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!leads) return;
  const Line a = worst_line(left), b = worst_line(right);
  const float of_a = as_float(left.cosine), of_b = as_float(right.cosine);
  // The margin covers the rounding of this difference.
  const float cosine = of_a * of_b - sqrt((1 - of_a * of_a) * (1 - of_b * of_b)) - 1e-4f;
  const float enough = needed_norm(a, b, a.norm * b.norm * fmax(cosine, 0.0f));
  // The product of sizes costs as much as a modulus, so it must be able to save two.
  const int moduli = moduli_for(enough), fewest = moduli_for(needed_norm(a, b, a.norm * b.norm));
  const bool is_settled = moduli > 0 && moduli <= fewest + 1;
  HEADER->is_settled = is_settled;
  HEADER->longest = is_settled ? as_int(enough) : 0;
}

// A work-item takes four rows of GUARD_COLUMNS columns.
#define GUARD_COLUMNS 16
SQUARE_KERNEL guard(ROOM_ARGUMENTS) {
  local int longest;
  if (HEADER->is_settled) return;
  const bool leads = get_local_id(0) == 0 && get_local_id(1) == 0;
  if (leads) longest = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const int row = 4 * (int)get_global_id(0), first = GUARD_COLUMNS * (int)get_global_id(1);
  Line own[4];
  UNROLL for (int i = 0; i < 4; ++i) own[i] = LINES(true)[row + i];
  float most = 0;
  for (int col = first; col < min(first + GUARD_COLUMNS, cols); ++col) {
    const Line other = LINES(false)[col];
    const uint codes = *(global const uint*)(RESULT_PLANE(0) + (long)col * rows + row);
    UNROLL for (int i = 0; i < 4; ++i) most =
        fmax(most, needed_norm(own[i], other,
                               unpacked_bound(codes >> 8 * i & 255) * own[i].step * other.step));
  }
  atomic_max(&longest, as_int(most));
  barrier(CLK_LOCAL_MEM_FENCE);
  if (leads) atomic_max(&HEADER->longest, longest);
}
