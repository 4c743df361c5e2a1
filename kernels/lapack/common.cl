// What the kernels of the factorisations share. They work on unpacked columns, in work-groups of
// ITEMS. A panel is factorised in leaves of LEAF columns: one work-group takes the leaf, and then
// one for each other column of the panel applies it. Some devices have quicker kernels, under
// COOP_ITEMS.

#define GROUP_KERNEL kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define ITEM ((int)get_local_id(0))
#define SYNCHRONISE() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// For LEAF sums at once, each with STRAND_ITEMS work-items of its own.
#define STRAND_ITEMS (ITEMS / LEAF)
#define STRAND_ITEM (ITEM % STRAND_ITEMS)
#define STRAND (ITEM / STRAND_ITEMS)

// At `offset` lies element `base` of the diagonal, and at `aux_offset` the auxiliary values of its
// column. Rows and columns count from there, and the leaf begins with column `first`.
#define PANEL_ARGUMENTS \
  global stored *a, long offset, long ld, int rows, int cols, long aux_offset, int base, int first

#define AUX_INTS (PARTS * STORED_BITS / 32)  // The words of one element.

#define AT(row, col) (a + ((row) + (col)*ld) * PARTS)
#define GET(row, col) read_element(AT(row, col), 0)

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

INLINE void finish_run(CompensatedSum* sum) {
  const real2 corrected = sum->run - sum->excess, next = sum->value + corrected;
  sum->excess = (next - sum->value) - corrected;
  sum->value = next;
  sum->run = 0;
}

// Only runs of this many terms are added up plainly. So compensation costs little where arithmetic
// is slow, and a run's loads can be in flight together.
#define PLAIN_TERMS 8

// Adds a term to `sum` for each `index` from `first`, in steps of `step`, short of `end`. The
// expression `longer_run` is `sum.run` plus that term. A short sum takes only the second loop.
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

// Adds up some elements of a vector, whose elements lie `stride` apart.
INLINE real2 strided_sum(global const stored* vector, long stride, int first, int step, int end) {
  CompensatedSum sum = EMPTY_SUM;
  ADD_UP_IN_RUNS(sum, i, first, step, end, sum.run + read_element(vector + i * stride * PARTS, 0));
  return sum.value;
}

// The first of the largest elements, by LAPACK's measure. NaN is never chosen.
typedef struct {
  real size;
  int row;
} Peak;

INLINE void raise_peak(Peak* peak, real size, int row) {
  if (size > peak->size || (size == peak->size && row < peak->row)) {
    peak->size = size;
    peak->row = row;
  }
}

INLINE real size_of(real2 value) { return fabs(value.x) + (PARTS == 2 ? fabs(value.y) : 0); }

#if defined(COOP_ITEMS) && defined(__NV_CL_C_VERSION)

#define REDUCE_WARP(operation, value) \
  asm volatile("redux.sync." operation " %0, %0, 0xffffffff;" : "+r"(value))

// Sizes have the order of their bits.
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

INLINE Peak highest(Peak own, const int items, local real* sizes, local int* places) {
  own = highest_in_warp(own);
  if (ITEM % 32 == 0) {
    sizes[ITEM / 32] = own.size;
    places[ITEM / 32] = own.row;
  }
  SYNCHRONISE();
  return highest_in_warp((Peak){sizes[ITEM % (items / 32)], places[ITEM % (items / 32)]});
}

#else

// Both reductions take eight values at a time, since a barrier costs more than a few loads.
INLINE Peak highest(Peak own, const int items, local real* sizes, local int* places) {
  sizes[ITEM] = own.size;
  places[ITEM] = own.row;
  SYNCHRONISE();
  ROLLED for (int width = items; width > 1; width = max(1, width / 8)) {
    const int next = max(1, width / 8);
    if (ITEM < next) {
      for (int i = ITEM + next; i < width; i += next) raise_peak(&own, sizes[i], places[i]);
      sizes[ITEM] = own.size;
      places[ITEM] = own.row;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  own.size = sizes[0];
  own.row = places[0];
  return own;
}

#endif

// Leaves the sum of strand s in sums[s * STRAND_ITEMS].
INLINE void add_up_strands(real2 own, local real2* sums) {
  sums[ITEM] = own;
  SYNCHRONISE();
  ROLLED for (int width = STRAND_ITEMS; width > 1; width = max(1, width / 8)) {
    const int next = max(1, width / 8);
    if (STRAND_ITEM < next) {
      for (int i = next; STRAND_ITEM + i < width; i += next) own += sums[ITEM + i];
      sums[ITEM] = own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// The element that a matrix of this structure has at a place, whether it is stored or not.
INLINE real2 read_shaped(global const stored* a, long row_stride, long col_stride, int structure,
                         int lower, long diagonal, int conjugate, int row, int col) {
  const long side = side_of(structure, lower, diagonal, row, col);
  if (side < 0 && structure != SYMMETRIC && structure != HERMITIAN) return 0;
  const long at =
      side < 0 ? col * row_stride + row * col_stride : row * row_stride + col * col_stride;
  real2 value = read_element(a + at * PARTS, conjugate != (side < 0 && structure == HERMITIAN));
  if (side == 0 && structure == UNIT_TRIANGULAR) value = (real2)(1, 0);
  if (side == 0 && structure == HERMITIAN) value.y = 0;
  return value;
}
