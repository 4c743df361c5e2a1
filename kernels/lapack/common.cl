// Code that all LAPACK kernels share. They work on ordinary column-major matrices, not packed ones,
// mostly in work-groups of ITEMS work-items.
//
// An LU or QR panel is factorised in leaves, which are blocks of LEAF columns. One work-group
// factorises a leaf, and then one work-group for each other column of the panel applies the leaf to
// that column. If COOP_ITEMS is defined, the device also has quicker cooperative kernels, whose
// work-groups exchange data while they run; see mailbox.cl.

// Declares a kernel whose work-groups have ITEMS work-items. ITEM is a work-item's index in its
// group.
#define GROUP_KERNEL kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define ITEM ((int)get_local_id(0))
#define SYNCHRONISE() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// To compute LEAF sums at once, a work-group divides into LEAF teams of TEAM_ITEMS consecutive
// work-items. TEAM is the number of this work-item's team, and TEAM_ITEM its index within the team.
#define TEAM_ITEMS (ITEMS / LEAF)
#define TEAM_ITEM (ITEM % TEAM_ITEMS)
#define TEAM (ITEM / TEAM_ITEMS)

// The arguments of the kernels that factorise a panel of `rows` x `cols` elements, with the leading
// dimension `ld`. The panel begins `offset` elements into the buffer `a`, at element (base, base)
// of the whole matrix. Its columns' pivots or tau values begin `aux_offset` elements into the same
// buffer. `first` is the first column of the current leaf (block of LEAF columns), counted within
// the panel.
#define PANEL_ARGUMENTS \
  global stored *a, long offset, long ld, int rows, int cols, long aux_offset, int base, int first

// The number of 32-bit words in one matrix element.
#define ELEMENT_WORDS (PARTS * STORED_BITS / 32)

// The address and the value of an element of the column-major matrix `a`, with leading dimension
// `ld`.
#define AT(row, col) (a + ((row) + (col)*ld) * PARTS)
#define GET(row, col) read_element(AT(row, col), 0)

// Writes one real or complex element to global memory.
INLINE void put(global stored* at, real2 value) {
  at[0] = value.x;
  if (PARTS == 2) at[1] = value.y;
}

INLINE real2 conjugated(real2 value) { return (real2)(value.x, -value.y); }

// The real part of conj(a) * b.
INLINE real real_dot(real2 a, real2 b) { return PARTS == 2 ? a.x * b.x + a.y * b.y : a.x * b.x; }

// Kahan's compensated summation. The error of a plain running sum grows with the number of its
// terms, and in proportion to it when the terms are alike, as in a column of ones. The error of
// this sum stays at a rounding or two however long the column is.
typedef struct {
  real2 value;
  real2 excess;  // By how much rounding has made `value` too large so far.
  real2 run;     // The plain sum of the latest few terms, which `value` does not include yet.
} CompensatedSum;

#define EMPTY_SUM \
  { (real2)(0), (real2)(0), (real2)(0) }

// Adds the plainly summed recent terms, `sum->run`, to the total by one step of Kahan's compensated
// summation, and starts a new run.
INLINE void finish_run(CompensatedSum* sum) {
  const real2 corrected = sum->run - sum->excess, next = sum->value + corrected;
  sum->excess = (next - sum->value) - corrected;
  sum->value = next;
  sum->run = 0;
}

// A compensated sum adds this many terms at a time in the ordinary way, and applies Kahan's
// correction only once for each such run. Compensation then costs little where arithmetic is slow,
// and the loads of a run can be in flight together.
#define PLAIN_TERMS 8

// Adds one term to the CompensatedSum `sum` for each `index` from `first` up to but excluding
// `end`, in steps of `step`, and leaves the total in `sum.value`. The expression `longer_run` must
// give `sum.run` plus the term for `index`. The first loop takes whole runs of PLAIN_TERMS terms,
// and the second loop the remainder.
// clang-format off
#define ADD_UP_IN_RUNS(sum, index, first, step, end, longer_run)                            \
  {                                                                                         \
    int index = (first);                                                                    \
    ROLLED for (; index + (PLAIN_TERMS - 1) * (step) < (end); finish_run(&sum)) {           \
      UNROLL for (int term = 0; term < PLAIN_TERMS; ++term, index += (step))                \
        sum.run = (longer_run);                                                             \
    }                                                                                       \
    for (; index < (end); index += (step)) sum.run = (longer_run);                          \
    sum.value += sum.run - sum.excess;                                                      \
  }
// clang-format on

// Returns the compensated sum of elements first, first + step, ... (below `end`) of a vector, whose
// consecutive elements lie `stride` elements apart in memory.
INLINE real2 strided_sum(global const stored* vector, long stride, int first, int step, int end) {
  CompensatedSum sum = EMPTY_SUM;
  ADD_UP_IN_RUNS(sum, i, first, step, end, sum.run + read_element(vector + i * stride * PARTS, 0));
  return sum.value;
}

// The state of a search for the largest element of a column, as for a pivot: the largest magnitude
// so far, as abs1 measures it, and the first row that has it. A NaN is never chosen.
typedef struct {
  real size;
  int row;
} Peak;

// Replaces `peak` by the candidate if that is larger, or equally large and in an earlier row.
INLINE void update_peak(Peak* peak, real size, int row) {
  if (size > peak->size || (size == peak->size && row < peak->row)) {
    peak->size = size;
    peak->row = row;
  }
}

// Returns |re| + |im|, the magnitude by which LAPACK chooses pivots (its cabs1).
INLINE real abs1(real2 value) { return fabs(value.x) + (PARTS == 2 ? fabs(value.y) : 0); }

#if defined(COOP_ITEMS) && defined(__NV_CL_C_VERSION)

// Replaces the 32-bit integer `value`, in every lane, by its maximum or minimum over the warp.
#define REDUCE_WARP(operation, value) \
  asm volatile("redux.sync." operation " %0, %0, 0xffffffff;" : "+r"(value))

// Returns the largest Peak among a warp's lanes, with ties going to the earliest row. Non-negative
// floating-point numbers are ordered as their bits are, so integer reductions can compare them:
// first the upper word, then the lower word, and last the row.
INLINE Peak highest_in_warp(Peak own) {
#if STORED_BITS == 64
  const int2 bits = as_int2(own.size);
#else
  const int2 bits = (int2)(0, as_int(own.size));
#endif
  int high = bits.y;
  REDUCE_WARP("max.s32", high);
  int low = high == bits.y ? bits.x : 0;
  if (STORED_BITS == 64) REDUCE_WARP("max.u32", low);
  int row = high == bits.y && low == bits.x ? own.row : INT_MAX;
  REDUCE_WARP("min.s32", row);
#if STORED_BITS == 64
  return (Peak){as_double((int2)(low, high)), row};
#else
  return (Peak){as_float(high), row};
#endif
}

// Returns to every work-item the largest of the Peaks of the work-group's `items` work-items.
// `sizes` and `peak_rows` are scratch arrays. This version uses NVIDIA's warp reductions.
INLINE Peak highest_in_group(Peak own, const int items, local real* sizes, local int* peak_rows) {
  own = highest_in_warp(own);
  if (ITEM % 32 == 0) {
    sizes[ITEM / 32] = own.size;
    peak_rows[ITEM / 32] = own.row;
  }
  SYNCHRONISE();
  return highest_in_warp((Peak){sizes[ITEM % (items / 32)], peak_rows[ITEM % (items / 32)]});
}

#else

// Returns to every work-item the largest of the Peaks of the work-group's `items` work-items.
// `sizes` and `peak_rows` are scratch arrays of that length. Each round of the reduction combines
// eight values, and not two, since a barrier costs more than a few loads.
INLINE Peak highest_in_group(Peak own, const int items, local real* sizes, local int* peak_rows) {
  sizes[ITEM] = own.size;
  peak_rows[ITEM] = own.row;
  SYNCHRONISE();
  ROLLED for (int width = items; width > 1; width = max(1, width / 8)) {
    const int next = max(1, width / 8);
    if (ITEM < next) {
      for (int i = ITEM + next; i < width; i += next) update_peak(&own, sizes[i], peak_rows[i]);
      sizes[ITEM] = own.size;
      peak_rows[ITEM] = own.row;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  own.size = sizes[0];
  own.row = peak_rows[0];
  return own;
}

#endif

// Adds up `own` separately within each team of TEAM_ITEMS consecutive work-items, and leaves the
// sum of team t in sums[t * TEAM_ITEMS]. The whole work-group must call this function.
INLINE void add_up_teams(real2 own, local real2* sums) {
  sums[ITEM] = own;
  SYNCHRONISE();
  ROLLED for (int width = TEAM_ITEMS; width > 1; width = max(1, width / 8)) {
    const int next = max(1, width / 8);
    if (TEAM_ITEM < next) {
      for (int i = next; TEAM_ITEM + i < width; i += next) own += sums[ITEM + i];
      sums[ITEM] = own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// Returns element (row, col) of a general, triangular, symmetric or Hermitian matrix, even where
// that element is not stored: the zeros and unit diagonal of a triangle, or the mirrored half of a
// symmetric or Hermitian matrix.
INLINE real2 read_shaped(global const stored* a, long row_stride, long col_stride, int structure,
                         int lower, long diagonal, int conjugate, int row, int col) {
  const long side = triangle_side(structure, lower, diagonal, row, col);
  if (side < 0 && structure != SYMMETRIC && structure != HERMITIAN) return 0;
  const long at =
      side < 0 ? col * row_stride + row * col_stride : row * row_stride + col * col_stride;
  real2 value = read_element(a + at * PARTS, conjugate != (side < 0 && structure == HERMITIAN));
  if (side == 0 && structure == UNIT_TRIANGULAR) value = (real2)(1, 0);
  if (side == 0 && structure == HERMITIAN) value.y = 0;
  return value;
}
