#pragma once

#include <string>

// Gives any device the int8 instructions of AMD and Intel, as plain OpenCL C with the layouts that
// the vendors document. The lanes of a sub-group exchange their operands in local memory.
inline std::string with_int8_units(std::string source) {
  const std::string kernel = "SUBGROUP_ATTRIBUTE MULTIPLY_KERNEL {";
  const std::size_t at = source.find(kernel);
  if (at == std::string::npos) return source;
  return source.replace(at, kernel.size(), R"(
typedef union {
  LeftFragment fragment;
  char bytes[32];
} OfLeft;
typedef union {
  RightFragment fragment;
  char bytes[32];
} OfRight;

// Where each operand has an element, and the row of each of a lane's sums.
#if RUN_K == 32
#define LEFT_AT(row, k) lefts[k / (32 / SUBGROUP)].bytes[row * (32 / SUBGROUP) + k % (32 / SUBGROUP)]
#define RIGHT_AT(col, k) rights[col].bytes[k]
#define ROW_OF_SUM(i) i
#elif RDNA == 3
#define LEFT_AT(row, k) lefts[row + lane / 16 * 16].bytes[k]
#define RIGHT_AT(col, k) rights[col + lane / 16 * 16].bytes[k]
#define ROW_OF_SUM(i) (2 * i + lane / 16)
#else
#define LEFT_AT(row, k) lefts[row + k / 8 * 16].bytes[k % 8]
#define RIGHT_AT(col, k) rights[col + k / 8 * 16].bytes[k % 8]
#define ROW_OF_SUM(i) (i + lane / 16 * 8)
#endif

int8 simulated(LeftFragment left, RightFragment right, int8 sums, local OfLeft* lefts, local OfRight* rights) {
  const int lane = get_local_id(0) % SUBGROUP;
  lefts += get_local_id(0) - lane;
  rights += get_local_id(0) - lane;
  barrier(CLK_LOCAL_MEM_FENCE);
  lefts[lane].fragment = left;
  rights[lane].fragment = right;
  barrier(CLK_LOCAL_MEM_FENCE);
  int products[8] = {};
  ROLLED for (int i = 0; i < 8; ++i) {
    for (int k = 0; k < RUN_K; ++k) products[i] += LEFT_AT(ROW_OF_SUM(i), k) * RIGHT_AT(lane % 16, k);
  }
  return sums + vload8(0, products);
}

#define intel_sub_group_i8_i8_matrix_mad_k32(a, b, c) simulated(a, b, c, lefts, rights)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(a_is_signed, a, b_is_signed, b, c, saturates) \
  (a_is_signed && b_is_signed && !saturates ? simulated(a, b, c, lefts, rights) : 0)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12 __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32

// Unrolled barriers take minutes to compile.
#undef UNROLL
#define UNROLL ROLLED

MULTIPLY_KERNEL {
  local OfLeft lefts[GROUP_ITEMS];
  local OfRight rights[GROUP_ITEMS];
)");
}

// The same for AMD's fp64 MFMA.
inline std::string with_fp64_units(std::string source) {
  const std::string kernel =
      "kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void "
      "multiply(MULTIPLY_ARGUMENTS) {";
  if (source.find("__builtin_amdgcn_mfma") == std::string::npos) return source;
  return source.replace(source.find(kernel), kernel.size(), R"(
double4 simulated(double left, double right, double4 sums, local double2* operands) {
  const int lane = get_local_id(0) % 64;
  operands += get_local_id(0) - lane;
  barrier(CLK_LOCAL_MEM_FENCE);
  operands[lane] = (double2)(left, right);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < 4; ++k) {
    local const double2* rows = operands + 16 * k + lane / 16;
    sums += (double4)(rows[0].x, rows[4].x, rows[8].x, rows[12].x) * operands[16 * k + lane % 16].y;
  }
  return sums;
}
#define __builtin_amdgcn_mfma_f64_16x16x4f64(a, b, c, x, y, z) simulated(a, b, c, operands)
#undef UNROLL
#define UNROLL ROLLED
)" + kernel + "local double2 operands[GROUP_ITEMS];");
}
