#include <sys/mman.h>

#include <nlohmann/json.hpp>

#include "tests/support/gemm_trial.hpp"
#include "tests/support/per_precision.hpp"

namespace offblas::test {
namespace {

TEST_EACH_PRECISION(Gemm);

TEST_P(Gemm, RandomCallsMatchTheReference) {
  const Outcome outcome =
      sandbox.run_on_device({}, [&] { check_random_gemms(precision, 120, 150, 1); });
  EXPECT_EQ(outcome.device_calls.at(letter_of(precision) + std::string("gemm")), 120);
}

TEST_P(Gemm, EverySpellingWorksOnDeviceAndHost) {
  const auto every_spelling = [&] {
    Random random(2);
    for (const Interface& interface : all_interfaces()) {
      GemmShape shape = random_gemm(precision, 19, 7, 33, random);
      shape.interface = interface;
      GemmTrial(shape, random).check();
    }
  };
  sandbox.run_on_device({}, every_spelling);
  const Outcome small = sandbox.run({}, every_spelling);
  EXPECT_EQ(small.all_host_calls(), std::ssize(all_interfaces()));
  EXPECT_EQ(small.device, "");
}

TEST_P(Gemm, SizesAround192) {
  sandbox.run_on_device({}, [&] {
    Random random(3);
    for (const Index n : {191, 192, 193}) GemmTrial({precision, n, n, n}, random).check();
  });
}

TEST_P(Gemm, ShapesThatSpanSubblocksStripsAndSlabs) {
  sandbox.set_profile(
      {{"pipeline",
        {{"ring_mib", 1}, {"piece_kib", 3}, {"transfer_kib", 100}, {"compute_queues", 3}}}});
  sandbox.run_on_device({}, [&] {
    Random random(4);
    for (const auto& [m, n, k] : std::vector<std::array<Index, 3>>{
             {1100, 900, 5}, {20000, 9, 3}, {2, 40000, 17}, {9, 11, 20000}, {1, 1, 70000}}) {
      GemmShape shape = random_gemm(precision, m, n, k, random);
      shape.gaps = {1, 0, 2};
      GemmTrial(shape, random).check();
    }
  });
}

TEST_P(Gemm, OperandsLargerThanATinyDeviceMemory) {
  sandbox.run_on_device({{"OFFBLAS_DEVICE_MEMORY", "256K"}}, [&] {
    Random random(5);
    GemmTrial(random_gemm(precision, 301, 259, 277, random), random).check();
    check_random_gemms(precision, 12, 200, 5);
  });
}

TEST_P(Gemm, ZeroAlphaAndEmptyProductsLeaveInputsUnread) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    Random random(6);
    for (int i = 0; i < 20; ++i) {
      GemmShape shape = random_gemm(precision, 120, 110, 100, random);
      shape.alpha = 0;
      GemmTrial(shape, random).check();
      GemmTrial(random_gemm(precision, i % 2, i % 3, 0, random), random).check();
    }
  });
  EXPECT_EQ(outcome.all_host_calls(), 40);
}

TEST_P(Gemm, NanAndInfinityReachExactlyTheirRowsAndColumns) {
  sandbox.run_on_device({}, [&] {
    Random random(7);
    for (int i = 0; i < 12; ++i) {
      GemmTrial trial(random_gemm(precision, 37, 45, 29, random), random);
      for (Matrix* matrix : {&trial.a, &trial.b, &trial.c}) {
        for (const float special : {NAN, INFINITY, -INFINITY, 0.0F}) {
          matrix->set(random.between(0, matrix->rows() - 1), random.between(0, matrix->cols() - 1),
                      special);
        }
      }
      trial.check();
    }
  });
}

TEST_P(Gemm, KeepsEveryBitOfItsInputs) {
  sandbox.run_on_device({}, [&] {
    Random random(8);
    GemmTrial trial({precision, 140, 140, 140}, random);
    trial.b.fill([](Index row, Index col) { return Exact(row == col ? 1 : 0); });
    trial.call();
    EXPECT_TRUE(Dense(trial.c).values == Dense(trial.a).values);
  });
}

TEST_P(Gemm, HostOffsetsPast2To31) {
  sandbox.run_on_device({}, [&] {
    Random random(9);
    for (const Interface& interface : all_interfaces()) {
      GemmShape shape = random_gemm(precision, 9, 7, 6, random);
      shape.interface = interface;
      shape.gaps.fill(Index{1} << (interface.wide ? 32 : 30));
      GemmTrial(shape, random).check();
    }
  });
}

TEST(GemmAtScale, DeviceOffsetsPast2To31) {
  if (tested_device()["type"] != "gpu" || tested_device()["memory_bytes"] < 72e9) {
    GTEST_SKIP() << "needs a GPU that can allocate 17 GB at once";
  }
  Sandbox().run_on_device({}, [] {
    // Pages that are never written all share one page of zeros.
    constexpr Index m = 66000;
    constexpr Index k = 32768;
    void* zeros = mmap(nullptr, m * k * 4, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ASSERT_NE(zeros, MAP_FAILED);
    madvise(zeros, m * k * 4, MADV_HUGEPAGE);
    auto* a = static_cast<float*>(zeros);
    std::vector<float> expected(m);
    for (const Index row : {Index{5}, m - 300, m - 1}) {
      expected[row] = 2 * (a[row * k + row % k] = static_cast<float>(row));
    }
    const std::vector<float> b(k, 2);
    std::vector<float> c(m, NAN);
    call_blas({}, Precision::f32, "gemm",
              {Layout{}, op_flag('T'), op_flag('N'), m, 1, k, Scalar(1), a, k, b.data(), k,
               Scalar(0), c.data(), m});
    EXPECT_TRUE(c == expected);
  });
}

}  // namespace
}  // namespace offblas::test
