#include <gmock/gmock.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>
#include <set>

#include "tests/support/gemm_trial.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/trace.hpp"
#include "tests/support/trial.hpp"

namespace offblas::test {
namespace {

using nlohmann::json;

const Environment kTraced{{"OFFBLAS_TRACE", "trace"}};

void small_product() {
  Random random(1);
  GemmTrial({.m = 70, .n = 50, .k = 30}, random).check();
}

Index bytes_of(const std::vector<json>& spans) {
  Index bytes = 0;
  for (const json& span : spans) bytes += span["args"]["bytes"].get<Index>();
  return bytes;
}

TEST(Trace, ShowsThreadsLinkAndKernelsOfEveryProcess) {
  Sandbox sandbox;
  for (int process = 0; process < 2; ++process) sandbox.run_on_device(kTraced, small_product);
  auto spans = traced_spans(sandbox);
  ASSERT_EQ(spans["call"].size(), 2);
  EXPECT_EQ(bytes_of(spans["copy in"]), 2 * (70 + 50) * 30 * 8);
  EXPECT_EQ(bytes_of(spans["copy out"]), 2 * 70 * 50 * 8);
  const json& call = spans["call"][0];
  for (const char* name : {"copy in", "upload", "pack", "multiply", "download", "check"}) {
    const double start = spans[name].at(0)["ts"];
    EXPECT_GE(start, call["ts"]) << name;
    EXPECT_LE(start, call["ts"].get<double>() + call["dur"].get<double>()) << name;
  }
}

TEST(Trace, LeavesAnotherFileAlone) {
  Sandbox sandbox;
  sandbox.environment["OFFBLAS_MODE"] = "device";
  sandbox.write("trace", "a thesis");
  const Outcome outcome = sandbox.run(kTraced, [] {
    small_product();
    small_product();
  });
  EXPECT_EQ(count_of("holds something other than a trace", outcome.err), 1);
  EXPECT_EQ(outcome.all_device_calls(), 2);
  EXPECT_EQ(sandbox.read("trace"), "a thesis");
}

TEST(FirstTouch, IsForAFreshResultAlone) {
  Sandbox sandbox;
  sandbox.run_on_device(kTraced, [] {
    constexpr Index n = 2100;
    std::vector<double> ones(n, 1);
    const std::unique_ptr<double[]> c(new double[n * n]);
    for (const double alpha : {2, 3}) {
      call_blas({.is_cblas = false}, Precision::f64, "gemm",
                {op_flag('N'), op_flag('T'), n, n, Index{1}, Scalar(alpha), ones.data(), n,
                 ones.data(), n, Scalar(0), c.get(), n});
      EXPECT_EQ(std::count(c.get(), c.get() + n * n, alpha), n * n);
    }
  });
  auto spans = traced_spans(sandbox);
  ASSERT_GE(spans["first touch"].size(), 16);
  EXPECT_LT(spans["first touch"].back()["ts"], spans["call"].at(1)["ts"]);
}

TEST(Rings, CostTheFirstCallsNoPageFaults) {
  if (is_sanitized()) GTEST_SKIP() << "the sanitizer pages in shadow memory of its own";
  Sandbox().run_on_device({}, [] {
    constexpr Index n = 256;
    std::vector<double> ones(n * n, 1), c(n * n);
    const auto faults_after = [&](int calls) {
      for (int call = 0; call < calls; ++call) {
        call_blas({.is_cblas = false}, Precision::f64, "gemm",
                  {op_flag('N'), op_flag('N'), n, n, n, Scalar(1), ones.data(), n, ones.data(), n,
                   Scalar(0), c.data(), n});
      }
      rusage usage{};
      getrusage(RUSAGE_SELF, &usage);
      return usage.ru_minflt;
    };
    const auto before = faults_after(1);
    // They pass through 3,072 pages of 4 KiB.
    EXPECT_LT(faults_after(8) - before, 300);
    EXPECT_EQ(c.back(), n);
  });
}

// PoCL 3.1 aborts now and then if they do.
TEST(Queues, NeverRunOneKernelTwiceAtOnceOnPocl) {
  Sandbox sandbox;
  sandbox.set_profile({{"pipeline", {{"compute_queues", 4}}}});
  sandbox.environment["OFFBLAS_DEVICE"] = "portable computing";
  sandbox.environment["POCL_MAX_PTHREAD_COUNT"] = "4";
  sandbox.run_on_device(kTraced, [] {
    constexpr Index n = 400, kCount = 24;
    std::vector<double> ones(kCount * n * n, 1), c(ones.size());
    call_blas({}, Precision::f64, "gemm_batch_strided",
              {Layout{}, op_flag('N'), op_flag('N'), n, n, n, Scalar(1), ones.data(), n, n * n,
               ones.data(), n, n * n, Scalar(0), c.data(), n, n * n, kCount});
    EXPECT_EQ(std::ranges::count(c, n), std::ssize(c));
  });
  std::set<Index> queues;
  auto spans = traced_spans(sandbox);
  for (const char* kernel : {"pack", "multiply"}) {
    std::map<Index, double> busy_until;
    std::ranges::sort(spans[kernel], {}, [](const json& span) -> double { return span["ts"]; });
    for (const json& span : spans[kernel]) {
      const Index queue = span["tid"];
      const double start = span["ts"];
      for (const auto& [other, end] : busy_until)
        ASSERT_TRUE(other == queue || end <= start) << kernel << " overlaps by " << end - start;
      busy_until[queue] = start + span["dur"].get<double>();
      queues.insert(queue);
    }
  }
  EXPECT_GT(queues.size(), 1);
}

TEST_EACH_PRECISION(Pipeline);

TEST_P(Pipeline, SplitsTheDepthOfAThinLastWave) {
  // A slow compute unit makes even a small split worth its launch.
  const json rate{{"gflops_per_compute_unit", 0.5}};
  sandbox.set_profile({{"precisions", {{std::string{letter_of(precision)}, rate}}}});
  sandbox.environment["POCL_MAX_PTHREAD_COUNT"] = "13";
  sandbox.environment["OFFBLAS_FP64"] = "native";  // At that rate, a GPU would emulate.
  sandbox.run_on_device(kTraced, [&] {
    Random random(1);
    for (int i = 0; i < 12; ++i) {
      const Index m = random.between(1, 150), n = random.between(1, 20);
      GemmTrial(random_gemm(precision, m, n, random.between(500, 9000), random), random).check();
    }
    for (const char* routine : {"trmm", "trsm", "syr2k"})
      Trial(routine, precision, {routine[0] == 't' ? 600 : 9, 7, 900}, random).check();
  });
  EXPECT_GE(traced_spans(sandbox)["reduce"].size(), 6);
}

TEST_P(Pipeline, SkipsTheLinkWhereMemoryIsShared) {
  sandbox.set_profile({{"pipeline", {{"direct", true}, {"piece_kib", 3}}}});
  sandbox.environment["OFFBLAS_DEVICE"] = "portable computing";
  for (const char* memory : {"", "200K"}) {
    sandbox.environment["OFFBLAS_DEVICE_MEMORY"] = memory;
    sandbox.run_on_device(kTraced, [&] {
      check_random_gemms(precision, 8, 200, 1);
      Random random(1);
      for (const std::string& routine : level3_routines(precision))
        Trial(routine, precision, {130, 90, 70}, random).check();
    });
  }
  auto spans = traced_spans(sandbox);
  EXPECT_FALSE(spans["copy in"].empty());
  EXPECT_TRUE(spans["upload"].empty() && spans["download"].empty());
}

}  // namespace
}  // namespace offblas::test
