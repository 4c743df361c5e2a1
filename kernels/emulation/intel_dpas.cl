// The fragments of by_subgroups.cl for cl_intel_subgroup_matrix_multiply_accumulate. A lane has a
// column of the right operand and of the result, and its share of each of the left operand's rows.

#define RUN_K 32
#define FRAGMENT_M 8
#define FRAGMENT_N SUBGROUP
#define SUBGROUP_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(SUBGROUP)))

#if SUBGROUP == 8
#define SHARE int
#else
#define SHARE short
#endif
typedef PASTE(SHARE, 8) LeftFragment;
typedef int8 RightFragment;

INLINE int slot_of_row(int row) { return row; }

INLINE LeftFragment load_left(global const char* runs, int lane) {
  global const SHARE* own = (global const SHARE*)runs + lane;
  return (LeftFragment)(own[0], own[SUBGROUP], own[2 * SUBGROUP], own[3 * SUBGROUP],
                        own[4 * SUBGROUP], own[5 * SUBGROUP], own[6 * SUBGROUP], own[7 * SUBGROUP]);
}
INLINE RightFragment load_right(global const char* runs, int lane) {
  return ((global const int8*)runs)[lane];
}

#define PLUS_PRODUCT(sums, left, right) intel_sub_group_i8_i8_matrix_mad_k32(left, right, sums)
