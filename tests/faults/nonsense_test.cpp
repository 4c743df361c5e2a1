#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "offload/protocol/channel.hpp"
#include "system/files.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

// The library's own mapping, the only one at offset zero.
Channel& shared_channel() {
  std::istringstream maps(read_file("/proc/self/maps", 1 << 24).value());
  for (std::string line; std::getline(maps, line);) {
    if (line.find("rw-s 00000000") == std::string::npos ||
        line.find("memfd:offblas") == std::string::npos)
      continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return *reinterpret_cast<Channel*>(std::stoul(line, nullptr, 16));
  }
  throw std::runtime_error("the channel is not mapped");
}

// The worker is stopped, and the test writes in its place.
void expect_survival(const std::function<void(Channel&)>& damage) {
  Sandbox sandbox;
  sandbox.run({{"OFFBLAS_MODE", "device"}}, [] { check_random_gemms(Precision::f64, 1, 60, 1); });
  sandbox.set_profile({{"pipeline", {{"deadline_seconds", 2}}}});
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    check_random_gemms(Precision::f64, 1, 60, 1);
    kill(sandbox.workers().at(0), SIGSTOP);
    damage(shared_channel());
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
