#include <gtest/gtest.h>

#include <bit>
#include <limits>
#include <random>

#include "kernels/source.hpp"
#include "offload/worker/discovery.hpp"

namespace offblas::test {
namespace {

constexpr const char* kRoundTrip = R"(
kernel void round_trip(global const float* values, global cell* cells, global float* results) {
  const int i = get_global_id(0);
  global cell* at = cells + i / TERM_STRIDE * CELLS * TERM_STRIDE + i % TERM_STRIDE;
  write_packed(at, values[i]);
  results[3 * i] = read_packed(at);
  results[3 * i + 1] = at[LOW * TERM_STRIDE] & MARK;
  results[3 * i + 2] = as_float((uint)at[MIDDLE * TERM_STRIDE] << 16);
})";

struct RoundTrip {
  float value, is_marked, middle;
};

std::vector<RoundTrip> round_trips(const cl::Device& device, std::vector<float>& values) {
  const cl::Context context(device);
  cl::CommandQueue queue(context);
  const cl::Program program(context, cell_source() + kRoundTrip);
  const KernelParameters bf16x3{.form = KernelForm::matrix_unit, .cells = 3};
  program.build(build_options(bf16x3, Precision::f32).c_str());
  std::vector<RoundTrip> results(values.size());
  const cl::Buffer input(queue, values.begin(), values.end(), true);
  const cl::Buffer cells(context, CL_MEM_READ_WRITE, values.size() * 6);
  const cl::Buffer output(context, CL_MEM_WRITE_ONLY, results.size() * sizeof(RoundTrip));
  cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::Buffer>(program, "round_trip")(
      cl::EnqueueArgs(queue, values.size()), input, cells, output);
  cl::copy(queue, output, results.begin(), results.end());
  return results;
}

TEST(Cells, HoldEveryFloatExactlyAndMarkTheExtremeOnes) {
  const FoundDevice found = discover_devices().at(0);
  if (!found.info.has_fp64) GTEST_SKIP() << "needs double precision";
  using Limits = std::numeric_limits<float>;
  std::vector<float> values;
  for (const float edge : {0.0F, 1.0F, 0x1.01p0F, 0x1.00808p0F, 0x1p-60F, 0x1p60F, Limits::min(),
                           Limits::max(), Limits::quiet_NaN()}) {
    for (const float near : {std::nextafter(edge, 0.0F), edge, std::nextafter(edge, INFINITY)})
      values.insert(values.end(), {near, -near});
  }
  std::mt19937 random(1);
  while (values.size() < 1 << 18)
    values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(random())));

  const std::vector<RoundTrip> results = round_trips(found.device, values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float value = values[i], size = std::abs(value);
    const bool is_ordinary = size == 0 || (size >= 0x1p-60F && size <= 0x1p60F);
    ASSERT_EQ(results[i].is_marked == 0, is_ordinary) << value;
    ASSERT_TRUE(std::isnan(value) ? std::isnan(results[i].value)
                                  : std::bit_cast<std::uint32_t>(results[i].value) ==
                                        std::bit_cast<std::uint32_t>(value))
        << value;
    // The products that the multiply leaves out are negligible only if this holds.
    ASSERT_TRUE(!is_ordinary || std::abs(results[i].middle) <= size * 0x1p-8F) << value;
  }
}

}  // namespace
}  // namespace offblas::test
