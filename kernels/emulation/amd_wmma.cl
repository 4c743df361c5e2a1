// The fragments of by_subgroups.cl for AMD's WMMA, in waves of 32. Lanes l and l + 16 have line l
// of each operand, and share column l of the result.

#define RUN_K 16
#define FRAGMENT_M 16
#define FRAGMENT_N 16
#define SUBGROUP_ATTRIBUTE

#if RDNA == 3
// Both lanes have the whole line, and get every second row.
typedef int4 LeftFragment;
#define WMMA __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32
INLINE int slot_of_row(int row) { return row / 16 * 16 + row % 8 * 2 + row / 8 % 2; }
INLINE LeftFragment load_left(global const char* runs, int lane) {
  return ((global const int4*)runs)[lane % 16];
}
#else
// Each has half of the line, and gets half of the rows.
typedef int2 LeftFragment;
#define WMMA __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12
INLINE int slot_of_row(int row) { return row; }
INLINE LeftFragment load_left(global const char* runs, int lane) {
  return ((global const int2*)runs)[lane % 16 * 2 + lane / 16];
}
#endif

typedef LeftFragment RightFragment;
#define load_right load_left

// Both operands are signed, and the sums do not saturate.
#define PLUS_PRODUCT(sums, left, right) WMMA(true, left, true, right, sums, false)
