// The fragments of by_subgroups.cl in plain OpenCL C, where a sub-group is one work-item.

#define RUN_K 16
#define FRAGMENT_M 8
#define FRAGMENT_N 1
#define SUBGROUP_ATTRIBUTE

typedef struct {
  char16 rows[FRAGMENT_M];
} LeftFragment;
typedef char16 RightFragment;

INLINE int slot_of_row(int row) { return row; }

INLINE LeftFragment load_left(global const char* runs, int lane) {
  LeftFragment fragment;
  UNROLL for (int i = 0; i < FRAGMENT_M; ++i) fragment.rows[i] = ((global const char16*)runs)[i];
  return fragment;
}
INLINE RightFragment load_right(global const char* runs, int lane) {
  return *(global const char16*)runs;
}

INLINE int integer_dot(char16 a, char16 b) {
#if defined(cl_khr_integer_dot_product) && defined(__opencl_c_integer_dot_product_input_4x8bit)
  return dot(a.s0123, b.s0123) + dot(a.s4567, b.s4567) + dot(a.s89ab, b.s89ab) +
         dot(a.scdef, b.scdef);
#else
  const int8 pairs =
      convert_int8(a.even) * convert_int8(b.even) + convert_int8(a.odd) * convert_int8(b.odd);
  const int4 fours = pairs.lo + pairs.hi;
  return fours.x + fours.y + fours.z + fours.w;
#endif
}

#define DOT(left, right, i) integer_dot((left).rows[i], right)
#define PLUS_PRODUCT(sums, left, right)                                           \
  ((sums) + (int8)(DOT(left, right, 0), DOT(left, right, 1), DOT(left, right, 2), \
                   DOT(left, right, 3), DOT(left, right, 4), DOT(left, right, 5), \
                   DOT(left, right, 6), DOT(left, right, 7)))
