#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <random>

#include "kernels/source.hpp"
#include "offload/worker/discovery.hpp"

namespace offblas::test {
namespace {

constexpr const char* kSumAndProduct = R"(
kernel void sum_and_product(global ulong2* pairs) {
  const ulong2 pair = pairs[get_global_id(0)];
  pairs[get_global_id(0)] = (ulong2)(soft_sum(pair.x, pair.y), soft_product(pair.x, pair.y));
})";

TEST(SoftDouble, HasTheHostsSumsAndProductsBitForBit) {
  std::vector<double> values;
  const std::array<double, 9> edges{0,       DBL_TRUE_MIN, DBL_MIN,  0x1p-53, 1,
                                    0x1.8p0, DBL_MAX,      INFINITY, NAN};
  for (const double first : edges) {
    for (const double second : edges)
      values.insert(values.end(), {first, second, -first, second, -first, -second});
  }
  // Few bits make ties, and near exponents make cancellation.
  std::mt19937_64 random(1);
  while (values.size() < 1 << 20) {
    const std::uint64_t first = random() & ~0ULL << random() % 53,
                        other = random() & ~0ULL << random() % 53;
    const std::uint64_t second =
        random() % 2 == 0 ? other : first ^ other >> random() % 64 ^ random() << 63;
    values.insert(values.end(), {std::bit_cast<double>(first), std::bit_cast<double>(second)});
  }

  const cl::Context context(discover_devices().at(0).device);
  cl::CommandQueue queue(context);
  const Int8Kernel int8{Int8Form::portable, 64, 16, 32, 8, 1};
  const cl::Program program(context,
                            emulation_program_source(kPackOnlyKernel, int8) + kSumAndProduct);
  program.build(build_options(int8, kPackOnlyKernel, Precision::f64).c_str());
  const cl::Buffer pairs(queue, values.begin(), values.end(), false);
  cl::KernelFunctor<cl::Buffer>(program, "sum_and_product")(
      cl::EnqueueArgs(queue, values.size() / 2), pairs);
  std::vector<double> results(values.size());
  cl::copy(queue, pairs, results.begin(), results.end());

  for (std::size_t i = 0; i < values.size(); ++i) {
    const double a = values[i / 2 * 2], b = values[i / 2 * 2 + 1],
                 wanted = i % 2 == 0 ? a + b : a * b;
    ASSERT_TRUE(std::isnan(wanted) ? std::isnan(results[i])
                                   : std::bit_cast<std::uint64_t>(results[i]) ==
                                         std::bit_cast<std::uint64_t>(wanted))
        << std::hexfloat << a << (i % 2 == 0 ? " + " : " * ") << b << " gives " << results[i];
  }
}

}  // namespace
}  // namespace offblas::test
