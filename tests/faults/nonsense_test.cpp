#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/gemm_trial.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/worker_client.hpp"

namespace offblas::test {
namespace {

// The worker is stopped, and the test writes in its place.
void expect_survival(const std::function<void(Channel&)>& damage) {
  Sandbox sandbox;
  sandbox.run({{"OFFBLAS_MODE", "device"}}, [] { check_random_gemms(Precision::f64, 1, 60, 1); });
  sandbox.set_profile({{"pipeline", {{"deadline_seconds", 2}}}});
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    check_random_gemms(Precision::f64, 1, 60, 1);
    sandbox.freeze_worker();
    damage(library_channel());
    check_random_gemms(Precision::f64, 1, 60, 2);
    EXPECT_TRUE(eventually([&] { return sandbox.workers().empty(); }));
  });
  EXPECT_GE(outcome.faults, 1);
  EXPECT_EQ(outcome.all_device_calls(), 1);
}

TEST(WorkerNonsense, CountersOutOfRange) {
  for (const Index value : {INT64_MAX, INT64_MIN}) {
    expect_survival([&](Channel& channel) { channel.completed = value; });
    expect_survival(
        [&](Channel& channel) { channel.uploads.consumed = channel.downloads.produced = value; });
  }
}

TEST(WorkerNonsense, AResultThatWasNeverComputed) {
  expect_survival([](Channel& channel) { channel.downloads.produced += kAlignment; });
}

TEST(WorkerNonsense, RandomBytesOverTheWholeChannel) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    expect_survival([&](Channel& channel) {
      Random random(seed);
      for (char& byte : std::span(reinterpret_cast<char*>(&channel), sizeof channel)) {
        byte = static_cast<char>(random.between(1, 255));
      }
    });
  }
}

}  // namespace
}  // namespace offblas::test
