#include "offload/report/ledger.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "offload/report/program_name.hpp"
#include "tests/support/matrix.hpp"

namespace offblas::test {
namespace {

// Plays small calls of known times to a ledger.
struct Sampling : testing::Test {
  void call(std::uint32_t size, Nanoseconds taken) {
    const RoutineId id{0, "routine"};
    Ledger::Sampler& sampler = ledger->sampler(id, size);
    if (const std::uint32_t weight = ledger->count_small(id, sampler, 0); weight != 0) {
      ledger->add_sample(id, sampler, taken, weight, /*return_address=*/nullptr);
      ++timed;
    }
    ++calls;
    total += static_cast<Seconds>(taken) / 1e9;
  }

  void expect_the_total() const {
    const auto fields = nlohmann::json::parse(ledger->line(0))["routines"]["routine"];
    EXPECT_EQ(fields["host_calls"], calls);
    EXPECT_NEAR(fields["host_seconds"].get<double>(), total, 0.1 * total);
  }

  std::unique_ptr<Ledger> ledger = std::make_unique<Ledger>();
  Index calls = 0, timed = 0;
  Seconds total = 0;
};

TEST_F(Sampling, TimesFewOfManyQuickCalls) {
  Random random(1);
  for (int i = 0; i < 200'000; ++i) call(4, random.between(50, 250));
  expect_the_total();
  EXPECT_LT(timed, calls / 40);
}

TEST_F(Sampling, SeesLongerCallsAfterAndAmongTinyOnes) {
  for (int i = 0; i < 30'000; ++i) call(2, 500);
  for (int i = 0; i < 200; ++i) call(60, 2'000'000);
  expect_the_total();
  for (int i = 0; i < 64'000; ++i) i % 64 == 0 ? call(20, 200'000) : call(2, 500);
  expect_the_total();
}

TEST_F(Sampling, IsNotMisledByWorkspaceQueriesInTurnWithTheirCalls) {
  for (int i = 0; i < 100'000; ++i) call(8, i % 2 == 0 ? 100 : 12'000);
  expect_the_total();
}

TEST(ReportLine, NamesEachDeviceModelOnceEvenIfAnotherNameContainsIt) {
  const auto ledger = std::make_unique<Ledger>();
  ledger->add({.id = {0, "routine"}});
  ledger->add_device(0, "RTX 4070 Ti");
  ledger->add_device(1, "RTX 4070");
  ledger->add_device(2, "RTX 4070 Ti");
  const auto line = nlohmann::json::parse(ledger->line(0));
  EXPECT_EQ(line["device"], "RTX 4070 Ti + RTX 4070");
  EXPECT_EQ(line["device_indices"], nlohmann::json::array({0, 1, 2}));
}

TEST(ReportLine, NamesTheProgramAndItsScriptButNoOtherArgument) {
  const auto name_of_command = [](std::string command) {
    std::ranges::replace(command, '|', '\0');
    return program_name(command);
  };
  EXPECT_EQ(name_of_command("/v/bin/python3|-u|jobs/fit.py|--password|secret|"), "python3 fit.py");
  EXPECT_EQ(name_of_command("python3|-m|pytest|test_fit.py|"), "python3 -m pytest");
  EXPECT_EQ(name_of_command("python3|-c|print(a.m) or b.m|"), "python3");
  EXPECT_EQ(name_of_command("/usr/lib/R/bin/exec/R|--no-echo|--file=fit.R|"), "R fit.R");
  EXPECT_EQ(name_of_command("./solver|-m|secret|"), "solver");
  EXPECT_EQ(name_of_command(""), "");
}

}  // namespace
}  // namespace offblas::test
