// The emulation's guard: finds how many bits each row and column must keep, when it is rounded to
// integers, for the emulated product to be as accurate as an ordinary fp64 product.

// Returns 2^exponent as a float, or zero if that is below the range of normal floats.
INLINE float power_of_two(int exponent) { return as_float(max(exponent + 127, 0) << 23); }

// A summary of the magnitudes of some elements of a row or column. 2^top exceeds all of them, and
// `lowest` is the exponent of the lowest bit that is set in any. `sum` and `squares` add up the
// magnitudes, taken in units of 2^top, and their squares.
typedef struct {
  int top, lowest;
  float sum, squares;
} Sizes;

// Combines the summaries of two sets of elements, rescaling both to the larger `top`.
INLINE Sizes merged_sizes(Sizes a, Sizes b) {
  const int top = max(a.top, b.top);
  const float of_a = power_of_two(a.top - top), of_b = power_of_two(b.top - top);
  return (Sizes){top, min(a.lowest, b.lowest), a.sum * of_a + b.sum * of_b,
                 a.squares * of_a * of_a + b.squares * of_b * of_b};
}

// Returns the summary of a single double, with its magnitude rounded up to 24 bits. A zero has no
// lowest set bit, so it gets an exponent of 4096, which never wins a minimum.
INLINE Sizes sizes_of(ulong bits) {
  const ulong significand = significand_of(bits);
  const int exponent = exponent_of(bits);
  const float size = significand == 0 ? 0 : (float)((uint)(significand >> 29) + 1) * 0x1p-24f;
  const int lowest = exponent + 63 - (int)clz(significand & -significand);
  return (Sizes){exponent + 53, significand == 0 ? 4096 : lowest, size, size * size};
}

// Computes the norms and exponent range of each row or column of one operand, and stores them in
// its Line in the workspace. A work-group takes SIDE rows or columns, with SIDE work-items for
// each.
SQUARE_KERNEL measure(ROOM_ARGUMENTS, OPERAND_ARGUMENTS) {
  local Sizes parts[SIDE][SIDE];
  const int line = (int)get_global_id(0), part = (int)get_local_id(1);
  global const ulong* elements = PACKED_LINE(line);
  Sizes all = sizes_of(0);
  for (int k = part; line < lines && k < length; k += 4 * SIDE) {
    ulong bits[4];
    UNROLL for (int i = 0; i < 4; ++i) bits[i] =
        k + i * SIDE < length ? elements[PACKED_DEPTH(k + i * SIDE)] : 0;
    UNROLL for (int i = 0; i < 4; ++i) all = merged_sizes(all, sizes_of(bits[i]));
  }
  parts[part][line % SIDE] = all;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (part > 0) return;
  for (int i = 1; i < SIDE; ++i) all = merged_sizes(all, parts[i][line % SIDE]);

  // The factors of 1.002 keep the norms upper bounds, despite the rounding of these float sums and
  // of the elements.
  global Line* out = LINES(is_left) + line;
  const float norm = sqrt(all.squares) * 1.002f;
  const int log_norm = norm > 0 ? (int)ceil(log2(norm) * LOG_UNIT) : 0;
  const int exact_bits = min(all.top - all.lowest, 140);
  out->top = all.top;
  out->log_norm = log_norm;
  out->norm = all.top - 53 == NOT_FINITE ? INFINITY : norm;
  out->sum = all.sum * 1.002f;
  out->exact_norm = norm > 0 ? exp2((float)log_norm / LOG_UNIT + (float)(exact_bits - 53)) : 0;
  // The `bound` kernel counts magnitudes in steps, up to 127. The step is at most 1/32 of the root
  // mean square, so that a few large elements do not make all the others round down to zero.
  out->step = power_of_two(min(-7, ilogb(fmax(norm * rsqrt((float)length), 0x1p-60f)) - 5));
}

// Returns the 2-norm, in units of 2^53, to which row `a` and column `b` must be scaled for their
// dot product to stay accurate when they are rounded to integers. `terms` is a lower bound on the
// sum of |a[k] * b[k]|, in the lines' own units, in which each term is under 1.
//
// If a line is scaled to the 2-norm N, rounding changes each element by up to the line's norm / N.
// The resulting error may be terms / 2 fp64 roundings of `terms`, but no more than 15 and no less
// than a quarter. That is under half a rounding for each term that matters, where an ordinary
// product may be off by one for each. A norm at which both lines are exact integers is always
// enough.
INLINE float needed_norm(const Line a, const Line b, float terms) {
  if (a.norm == INFINITY || b.norm == INFINITY) return INFINITY;
  if (a.norm == 0 || b.norm == 0) return 0;
  const float allowed = clamp(terms / 2, 0.25f, 15.0f) * terms,
              exact = fmax(a.exact_norm, b.exact_norm);
  const float error = a.norm * b.sum + b.norm * a.sum;
  return error < exact * allowed ? error / allowed : exact;
}

// Returns the fewest moduli that can represent products of rows and columns whose 2-norm is
// `longest`, in units of 2^53. Returns zero if even MAX_MODULI are too few.
INLINE int moduli_for(float longest) {
  const float needed = (log2(fmax(longest, 0x1p-60f)) + 53) * LOG_UNIT + 1;
  int moduli = 0;
  for (int count = MAX_MODULI; count > 0 && (float)REACHES[count - 1] >= needed; --count)
    moduli = count;
  return moduli;
}

// The worst value of each property over all rows, or all columns, of one operand. Each field holds
// the bits of a non-negative float, so that the integer atomic_min and atomic_max can update it.
typedef struct {
  // The smallest 2-norm, and the smallest cosine between a line's magnitudes and a vector of ones.
  int norm, cosine;
  // The largest ratio of 1-norm to 2-norm, and the largest Line::exact_norm.
  int sum_over_norm, exact_norm;
} Extremes;

// The whole work-group calls this function to collect the worst properties of `count` rows or
// columns in `all`. Lines of zeros are ignored. A line's cosine is that of the angle between the
// vector of its elements' magnitudes and a vector of ones: 1 if all magnitudes are equal, and small
// if few dominate.
INLINE void find_extremes(local Extremes* all, global const Line* lines, int count, int length) {
  float norm = INFINITY, cosine = 1, sum_over_norm = 0, exact_norm = 0;
  for (int i = (int)(get_local_id(1) * SIDE + get_local_id(0)); i < count; i += SIDE * SIDE) {
    const Line line = lines[i];
    if (line.norm == 0) continue;
    // Turn the upper bound on the 1-norm into a lower bound: take off the safety margin that the
    // `measure` kernel added, and the most by which it rounded each element up.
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

// Makes up a row or column that has all the worst properties of an operand's real ones at once.
INLINE Line worst_line(const Extremes all) {
  const float norm = as_float(all.norm);
  return (Line){0, 0, norm, norm * as_float(all.sum_over_norm), as_float(all.exact_norm)};
}

// Tries to choose the number of bits from the norms alone, and so to save the int8 product of
// magnitudes that the full guard needs. Runs as one work-group.
//
// For a row a and a column b, sum(|a| * |b|) is the product of their 2-norms times the cosine of
// the angle between |a| and |b|. That angle is at most the sum of their angles to a vector of ones,
// which gives a lower bound on the sum. For dense data it is nearly as good as the full guard's.
SQUARE_KERNEL quick_guard(ROOM_ARGUMENTS, int length) {
  local Extremes left, right;
  const bool is_first_item = get_local_id(0) == 0 && get_local_id(1) == 0;
  if (is_first_item) left = right = (Extremes){as_int(INFINITY), as_int(1.0f), 0, 0};
  barrier(CLK_LOCAL_MEM_FENCE);
  find_extremes(&left, LINES(true), rows, length);
  find_extremes(&right, LINES(false), cols, length);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!is_first_item) return;
  const Line a = worst_line(left), b = worst_line(right);
  const float of_a = as_float(left.cosine), of_b = as_float(right.cosine);
  // The cosine of the sum of the two angles. Subtracting 1e-4 covers the rounding errors of the
  // formula.
  const float cosine = of_a * of_b - sqrt((1 - of_a * of_a) * (1 - of_b * of_b)) - 1e-4f;
  const float enough = needed_norm(a, b, a.norm * b.norm * fmax(cosine, 0.0f));
  // `fewest` is the number of moduli that the best possible cosine, 1, would need. The full guard
  // costs as much as one modulus, so it is worth running only if it might save at least two.
  const int moduli = moduli_for(enough), fewest = moduli_for(needed_norm(a, b, a.norm * b.norm));
  const bool is_settled = moduli > 0 && moduli <= fewest + 1;
  HEADER->is_settled = is_settled;
  HEADER->longest = is_settled ? as_int(enough) : 0;
}

// The number of result columns that one work-item of the `guard` kernel examines, in four rows.
#define GUARD_COLUMNS 16
// The full guard: for every element of the result, reads the lower bound on sum(|a| * |b|) that the
// int8 multiply has left in plane 0, and finds the 2-norm that its row and column need. Stores the
// largest in HEADER->longest.
SQUARE_KERNEL guard(ROOM_ARGUMENTS) {
  local int longest;
  if (HEADER->is_settled) return;
  const bool is_first_item = get_local_id(0) == 0 && get_local_id(1) == 0;
  if (is_first_item) longest = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const int row = 4 * (int)get_global_id(0), first = GUARD_COLUMNS * (int)get_global_id(1);
  Line own[4];
  UNROLL for (int i = 0; i < 4; ++i) own[i] = LINES(true)[row + i];
  float largest_need = 0;
  for (int col = first; col < min(first + GUARD_COLUMNS, cols); ++col) {
    const Line other = LINES(false)[col];
    const uint codes = *(global const uint*)(RESULT_PLANE(0) + (long)col * rows + row);
    UNROLL for (int i = 0; i < 4; ++i) largest_need = fmax(
        largest_need, needed_norm(own[i], other,
                                  unpacked_bound(codes >> 8 * i & 255) * own[i].step * other.step));
  }
  atomic_max(&longest, as_int(largest_need));
  barrier(CLK_LOCAL_MEM_FENCE);
  if (is_first_item) atomic_max(&HEADER->longest, longest);
}
