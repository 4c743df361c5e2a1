// The definitions that the int8 multiply in by_subgroups.cl needs, for the WMMA instruction of
// AMD's RDNA 3 and 4, in waves of 32 lanes. Lanes l and l + 16 both work on row l of the left
// fragment and on column l of the right one, and share column l of the 16 x 16 result.

#define RUN_K 16
#define FRAGMENT_M 16
#define FRAGMENT_N 16
#define SUBGROUP_ATTRIBUTE

#if RDNA == 3
// On RDNA 3, lanes l and l + 16 both supply all 16 depth indices, and receive alternate rows of the
// result. slot_of_row interleaves the left operand's rows so that each lane gets eight consecutive
// ones.
typedef int4 LeftFragment;
#define WMMA __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32
INLINE int slot_of_row(int row) { return row / 16 * 16 + row % 8 * 2 + row / 8 % 2; }
INLINE LeftFragment load_left(global const char* runs, int lane) {
  return ((global const int4*)runs)[lane % 16];
}
#else
// On RDNA 4, lanes l and l + 16 each supply 8 of the 16 depth indices, and each receives eight
// consecutive rows of the result.
typedef int2 LeftFragment;
#define WMMA __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12
INLINE int slot_of_row(int row) { return row; }
INLINE LeftFragment load_left(global const char* runs, int lane) {
  return ((global const int2*)runs)[lane % 16 * 2 + lane / 16];
}
#endif

typedef LeftFragment RightFragment;
#define load_right load_left

// Returns sums + left * right. The two `true` arguments say that the operands are signed, and
// `false` that the sums do not saturate.
#define PLUS_PRODUCT(sums, left, right) WMMA(true, left, true, right, sums, false)
