#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "kernels/source.hpp"
#include "offload/worker/discovery.hpp"

namespace offblas::test {
namespace {

// What the guard would find, if it knew the sums of the terms' sizes exactly.
constexpr const char* kExactGuard = R"(
kernel void exact_guard(ROOM_ARGUMENTS, global const double* a, global const double* b, int length,
                        global float4* found) {
  float most = 0;
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      const Line left = LINES(true)[row], right = LINES(false)[col];
      double terms = 0;
      for (int k = 0; k < length; ++k)
        terms += fabs(ldexp(a[left_position(row, k)], -left.top) *
                      ldexp(b[right_position(col, k)], -right.top));
      most = fmax(most, needed_norm(left, right, (float)terms));
    }
  }
  const float longest = as_float(HEADER->longest);
  *found = (float4)((float)HEADER->is_settled, longest, most, (float)moduli_for(longest));
})";

struct QuickGuard : testing::Test {
  static constexpr int kLines = 16;
  static constexpr Int8Kernel kInt8{Int8Form::portable, 64, 16, 32, 8, 1};
  using Entries = std::function<double(int line, int k)>;

  QuickGuard() { program.build(build_options(kInt8, kPackOnlyKernel, Precision::f64).c_str()); }

  // The number of moduli that it settles on, or zero. They must be enough.
  int moduli(int length, const Entries& left, const Entries& right) {
    const auto depth = static_cast<int>(round_up(length, kInt8.tile_k));
    const cl::Buffer room(context, CL_MEM_READ_WRITE, 4096), found(context, CL_MEM_READ_WRITE, 16);
    const auto launch = [&](const char* name, int across, int side, const auto&... arguments) {
      cl::Kernel kernel(program, name);
      cl_uint index = 0;
      const auto set = [&](const auto&... values) { (kernel.setArg(index++, values), ...); };
      set(room, cl_long{0}, kLines, kLines, depth, arguments...);
      queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(across, side),
                                 cl::NDRange(side, side));
    };
    const auto measured = [&](const Entries& entries, int is_left) {
      const int panel = kPackOnlyKernel.tile_m;
      std::vector<double> values(static_cast<std::size_t>(panel) * length);
      for (int i = 0; i < kLines * length; ++i)
        values[i % length * panel + i / length] = entries(i / length, i % length);
      cl::Buffer packed(queue, values.begin(), values.end(), true);
      launch("measure", kLines, kEmulationGroupSide, packed, cl_long{0}, cl_long{0}, kLines, length,
             is_left);
      return packed;
    };
    const cl::Buffer a = measured(left, 1), b = measured(right, 0);
    launch("quick_guard", kEmulationGroupSide, kEmulationGroupSide, length);
    launch("exact_guard", 1, 1, a, b, length, found);
    std::array<float, 4> values{};
    cl::copy(queue, found, values.begin(), values.end());
    const auto [is_settled, enough, needed, count] = values;
    if (is_settled == 0) return 0;
    EXPECT_GE(enough * 1.0001, needed);
    return static_cast<int>(count);
  }

  double any() { return std::ldexp(static_cast<double>(static_cast<std::int64_t>(random())), -63); }

  cl::Context context{discover_devices().at(0).device};
  cl::CommandQueue queue{context};
  cl::Program program{context, emulation_program_source(kPackOnlyKernel, kInt8) + kExactGuard};
  std::mt19937_64 random{1};
  Entries uniform = [this](int, int) { return any(); };
};

TEST_F(QuickGuard, SettlesDenseData) {
  const Entries normal = [&](int, int) { return std::normal_distribution()(random); };
  const Entries with_zero_lines = [&](int line, int) { return line % 2 * any(); };
  EXPECT_EQ(moduli(16384, uniform, uniform), 15);
  EXPECT_EQ(moduli(4096, normal, normal), 16) << "in place of 15 and the product of sizes";
  EXPECT_EQ(moduli(1000, with_zero_lines, uniform), 15);
}

TEST_F(QuickGuard, LeavesOtherDataToTheProductOfSizes) {
  const Entries sparse = [&](int, int) { return random() % 4 == 0 ? any() : 0; };
  EXPECT_EQ(moduli(1000, sparse, sparse), 0);
  for (const double odd : {NAN, INFINITY}) {
    const Entries spoilt = [&](int line, int k) { return line == 9 && k == 5 ? odd : 1; };
    EXPECT_EQ(moduli(1000, spoilt, uniform), 0);
    EXPECT_EQ(moduli(1000, uniform, spoilt), 0);
  }
}

// The bound is sharp where one line is large just where the other is small.
TEST_F(QuickGuard, NeverSettlesForTooFewBits) {
  int settled = 0;
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    const int length = 1 + static_cast<int>(random() % (2U << random() % 11));
    const auto operand = [&](int parity) -> Entries {
      const double low = std::abs(any()), noise = std::ldexp(1, -static_cast<int>(random() % 12));
      const int exponent = std::array{0, 0, 900, -1030, -1070}[random() % 5];
      const auto odd_line = static_cast<int>(random() % kLines);
      return [=, this](int line, int k) {
        const double size = line == odd_line && k % 2 == parity ? low : 1;
        return std::ldexp(size * (1 + noise * any()), exponent + line);
      };
    };
    SCOPED_TRACE(round);
    const Entries left = operand(0), right = operand(1);
    settled += moduli(length, left, right) > 0 ? 1 : 0;
  }
  EXPECT_GT(settled, 200);
}

}  // namespace
}  // namespace offblas::test
