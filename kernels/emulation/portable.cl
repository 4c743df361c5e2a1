// The definitions that the int8 multiply in by_subgroups.cl needs, in plain OpenCL C for devices
// without matrix units. A sub-group is a single work-item here, and one fragment product multiplies
// 8 rows by 1 column over 16 depth indices.

#define RUN_K 16
#define FRAGMENT_M 8
#define FRAGMENT_N 1
#define SUBGROUP_ATTRIBUTE

typedef struct {
  char16 rows[FRAGMENT_M];
} LeftFragment;
typedef char16 RightFragment;

// The position of a row of the left operand within a packed tile. The portable form keeps the rows
// in order.
INLINE int slot_of_row(int row) { return row; }

INLINE LeftFragment load_left(global const char* runs, int lane) {
  LeftFragment fragment;
  UNROLL for (int i = 0; i < FRAGMENT_M; ++i) fragment.rows[i] = ((global const char16*)runs)[i];
  return fragment;
}
INLINE RightFragment load_right(global const char* runs, int lane) {
  return *(global const char16*)runs;
}

// Adds a dot product of four bytes to `sum`. OpenCL C 1.2 has no built-in function for that, and
// older Intel compilers announce the one of OpenCL C 3.0 but fail to link it. Compilers for GPUs
// recognise this exact form, four scalar products added in order to a running sum, and emit one
// instruction for it (Intel's dp4a, AMD's v_dot4). They do not recognise vector arithmetic.
INLINE int plus_dot4(int sum, char4 a, char4 b) {
  return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

INLINE int plus_dot16(int sum, char16 a, char16 b) {
  sum = plus_dot4(sum, a.s0123, b.s0123);
  sum = plus_dot4(sum, a.s4567, b.s4567);
  sum = plus_dot4(sum, a.s89ab, b.s89ab);
  return plus_dot4(sum, a.scdef, b.scdef);
}

// PLUS_PRODUCT returns the eight `sums` plus the dot products of a left fragment's eight rows with
// the right fragment's one column.
#define DOT(sums, left, right, i) plus_dot16((sums).s##i, (left).rows[i], right)
#define PLUS_PRODUCT(sums, left, right)                                                    \
  ((int8)(DOT(sums, left, right, 0), DOT(sums, left, right, 1), DOT(sums, left, right, 2), \
          DOT(sums, left, right, 3), DOT(sums, left, right, 4), DOT(sums, left, right, 5), \
          DOT(sums, left, right, 6), DOT(sums, left, right, 7)))
