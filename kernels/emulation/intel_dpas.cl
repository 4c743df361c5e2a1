// The definitions that the int8 multiply in by_subgroups.cl needs, for Intel's matrix units (DPAS),
// through the extension cl_intel_subgroup_matrix_multiply_accumulate. Each lane holds one column of
// the right fragment and of the result, and an equal part of each of the left fragment's eight
// rows.

#define RUN_K 32
#define FRAGMENT_M 8
#define FRAGMENT_N SUBGROUP
#define SUBGROUP_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(SUBGROUP)))

// LANE_PART is the type that holds one lane's part of a 32-byte row of the left fragment.
#if SUBGROUP == 8
#define LANE_PART int
#else
#define LANE_PART short
#endif
typedef PASTE(LANE_PART, 8) LeftFragment;
typedef int8 RightFragment;

INLINE int slot_of_row(int row) { return row; }

INLINE LeftFragment load_left(global const char* runs, int lane) {
  global const LANE_PART* own = (global const LANE_PART*)runs + lane;
  return (LeftFragment)(own[0], own[SUBGROUP], own[2 * SUBGROUP], own[3 * SUBGROUP],
                        own[4 * SUBGROUP], own[5 * SUBGROUP], own[6 * SUBGROUP], own[7 * SUBGROUP]);
}
INLINE RightFragment load_right(global const char* runs, int lane) {
  return ((global const int8*)runs)[lane];
}

#define PLUS_PRODUCT(sums, left, right) intel_sub_group_i8_i8_matrix_mad_k32(left, right, sums)
