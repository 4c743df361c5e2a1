// Fuzzes the worker's command parser with mutants of the commands that real calls send.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "offload/protocol/commands.hpp"
#include "tests/support/compared_trial.hpp"
#include "tests/support/pivoting_trial.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/schur_trial.hpp"
#include "tests/support/svd_trial.hpp"
#include "tests/support/trial.hpp"
#include "tests/support/worker_client.hpp"

namespace offblas::test {
namespace {

struct Specimen {
  Command command;
  Holdings holdings;  // When it was sent.
};

// Real calls send these commands only for matrices that would be too large for Oclgrind.
void add_thin_commands(Precision precision, Index size, Holdings holdings,
                       std::vector<Specimen>& specimens) {
  const command::Prepare variant{precision, holdings.kernels[index_of(precision)],
                                 ProgramId::resident};
  specimens.push_back({variant, holdings});
  note_prepared(variant, holdings);
  holdings.pools.fill(1 << 20);
  const auto matrix = [&](Pool pool, Index cols) {
    return dense_by_columns({pool}, precision, size, cols);
  };
  for (const Structure structure :
       {Structure::general, Structure::hermitian, Structure::triangular}) {
    const DeviceMatrix a = matrix(Pool::left, size).as_triangle(structure, /*lower=*/true);
    for (const Index vectors : {1, 3}) {
      const DeviceMatrix result = matrix(Pool::result, vectors);
      specimens.push_back(
          {command::ThinProduct{
               a, matrix(Pool::right, vectors), result, 1, {Pool::partials, 0, 1 << 14}},
           holdings});
      specimens.push_back(
          {command::ThinSolve{vectors == 1 ? a : a.transposed(), result, 1}, holdings});
    }
  }
}

// A real call sweeps only over a matrix that is larger than a deflation window, and needs many
// thousands of rows for a tall panel.
void add_commands_of_large_calls(Precision precision, Index size, Holdings holdings,
                                 std::vector<Specimen>& specimens) {
  holdings.pools.fill(1 << 20);
  const auto matrix = [&](Index offset, Index rows, Index cols) {
    return dense_by_columns({Pool::result, offset}, precision, rows, cols);
  };
  specimens.push_back(
      {command::ChaseBulges{
           .matrix = matrix(1 << 15, 2 * size, size),
           .shifts = matrix(0, ChainLayout::kShiftValues, 2),
           .reflectors = matrix(1 << 10, ChainLayout(precision).values_per_round(), 1),
           .active = {1, size - 1}},
       holdings});
  specimens.push_back({command::TallQrPanel{.columns = matrix(1 << 15, size, 2),
                                            .aux = matrix(0, aux_per_column(Factorisation::qr), 2),
                                            .work = matrix(1 << 10, 3, 3)},
                       holdings});
}

std::vector<Specimen> record_commands(Precision precision, Index size) {
  std::vector<Specimen> specimens;
  Holdings holdings;
  const auto read_queue = [&] {
    const Channel& channel = library_channel();
    ASSERT_LT(channel.submitted - std::ssize(specimens), Channel::kQueueLength);
    while (std::ssize(specimens) < channel.submitted) {
      const Command command = channel.queue[specimens.size() % Channel::kQueueLength];
      specimens.push_back({command, holdings});
      if (const auto* open = std::get_if<command::Open>(&command)) {
        holdings.pipeline = open->pipeline;
      } else if (const auto* reserve = std::get_if<command::Reserve>(&command)) {
        holdings.pools = grown(holdings.pools, reserve->bytes, reserve->total_limit);
      } else if (const auto* variant = std::get_if<command::Prepare>(&command)) {
        note_prepared(*variant, holdings);
      }
    }
  };
  Random random(1);
  for (const std::string& routine : level3_routines(precision))
    Trial(routine, precision, {size, size, size}, random).check(nullptr, read_queue);
  Trial("gemm", precision, {2, 2, 150 * size}, random).check(nullptr, read_queue);
  for (const std::string& routine : lapack_routines())
    check_lapack(routine, precision, size, size, random, nullptr, read_queue);
  EigenTrial("syevd", precision, size, random).check(nullptr, read_queue);
  SvdTrial("S", precision, 2 * size, size, random).check(nullptr, read_queue);
  // A larger matrix would send more commands than the queue holds.
  SchurTrial("gees", precision, 9, random).check();
  read_queue();
  for (const char* routine : {"sytrf", "geqp3"}) {
    PivotingTrial(routine, precision, size, size, random).check();
    read_queue();
  }
  // These are not from the queue, so they come last: read_queue counts the specimens so far.
  add_commands_of_large_calls(precision, size, holdings, specimens);
  add_thin_commands(precision, size, holdings, specimens);
  return specimens;
}

Command mutant_of(Command command, Random& random) {
  auto* bytes = reinterpret_cast<unsigned char*>(&command);
  const auto used = std::visit([](const auto& each) { return Index{sizeof each}; }, command);
  for (Index changes = random.between(1, 3); changes > 0; --changes) {
    if (random.between(0, 3) == 0 || used < 8) {
      bytes[random.between(0, random.between(0, 1) == 0 ? used - 1 : Index{sizeof command} - 1)] =
          static_cast<unsigned char>(random.between(0, random.between(0, 1) == 0 ? 14 : 255));
      continue;
    }
    unsigned char* field = bytes + 8 * random.between(0, used / 8 - 1);
    std::uint64_t value = 0;
    std::memcpy(&value, field, sizeof value);
    const std::uint64_t power = std::uint64_t{1}
                                << random.between(0, random.between(0, 1) == 0 ? 8 : 63);
    value = random.pick(std::array<std::uint64_t, 8>{0, -value, value + power, value - power,
                                                     value * power, value / 2, power, power - 1});
    std::memcpy(field, &value, sizeof value);
  }
  return command;
}

bool is_accepted(const Command& command, const Holdings& holdings) try {
  validate(command, holdings);
  return true;
} catch (const InvalidCommand&) {
  return false;
}

TEST(CommandFuzzing, WhatIsAcceptedStaysInItsPools) {
  static unsigned seed = 0;
  ++seed;
  Sandbox sandbox;
  sandbox.run_on_device({}, [] {
    const std::vector<Specimen> specimens = record_commands(Precision::f64, 70);
    Random random(seed);
    int accepted = 0;
    constexpr int kMutants = 300'000;
    for (int i = 0; i < kMutants; ++i) {
      const auto& [original, holdings] = specimens[i % specimens.size()];
      ASSERT_TRUE(is_accepted(original, holdings));
      const Command mutant = mutant_of(original, random);
      if (!is_accepted(mutant, holdings)) continue;
      ++accepted;
      const auto [written, read] = footprint_of(mutant);
      for (const Region& region : {written[0], written[1], read[0], read[1]}) {
        ASSERT_TRUE(region.offset >= 0 && region.bytes >= 0 &&
                    region.offset + region.bytes <= holdings.bytes_of(region.pool));
      }
    }
    EXPECT_GT(accepted, kMutants / 20);
    EXPECT_LT(accepted, kMutants / 2);
  });
}

// Oclgrind sees each access of a kernel, and so whether the rules are enough.
TEST(CommandFuzzing, WhatIsAcceptedRunsCleanUnderOclgrind) {
  static unsigned seed = 0;
  ++seed;
  const std::string runtime = "/usr/lib/oclgrind/liboclgrind-rt.so";
  if (!std::filesystem::exists(runtime)) SKIP_FOR_LACK_OF("the package oclgrind");
  Sandbox sandbox;
  const Environment variables{{"LD_PRELOAD", runtime},
                              {"OCL_ICD_VENDORS", "/nonexistent/none.icd"},
                              {"OFFBLAS_DEVICE", "oclgrind"},
                              {"OCLGRIND_LOG", sandbox.path("findings")}};
  sandbox.run_on_device(variables, [] {
    const Precision precision = kPrecisions[seed % kPrecisions.size()];
    std::map<std::size_t, std::vector<Specimen>> by_kind;
    const auto session = shared_session();
    for (const Specimen& specimen : record_commands(precision, 9)) {
      if (const auto* variant = std::get_if<command::Prepare>(&specimen.command)) {
        ASSERT_EQ(session->try_variant(*variant), "");
      }
      if (footprint_of(specimen.command).written[0].bytes > 0 &&
          !std::holds_alternative<command::Upload>(specimen.command))
        by_kind[specimen.command.index()].push_back(specimen);
    }
    EXPECT_GE(by_kind.size(), 7);
    Random random(seed);
    for (const auto& [kind, specimens] : by_kind) {
      // Oclgrind is slow. These panels take many launches, and a sweep takes many barriers.
      const bool is_slow = std::holds_alternative<command::Lasyf>(specimens[0].command) ||
                           std::holds_alternative<command::PstrfPanel>(specimens[0].command) ||
                           std::holds_alternative<command::Lahr2>(specimens[0].command);
      const bool is_sweep = std::holds_alternative<command::ChaseBulges>(specimens[0].command);
      const bool is_reduction = std::holds_alternative<command::Latrd>(specimens[0].command) ||
                                std::holds_alternative<command::Labrd>(specimens[0].command);
      for (int run = 0; run < (is_sweep ? 4 : is_slow || is_reduction ? 12 : 60);) {
        auto [command, holdings] = specimens[random.between(0, std::ssize(specimens) - 1)];
        command = mutant_of(command, random);
        if (command.index() != kind || !is_accepted(command, holdings)) continue;
        // The smallest pools that will do, so that a stray access leaves its buffer.
        holdings.pools.fill(1);
        const auto [written, read] = footprint_of(command);
        for (const Region& region : {written[0], written[1], read[0], read[1]}) {
          if (region.bytes == 0) continue;
          Index& pool = holdings.pools[index_of(region.pool)];
          pool = std::max(pool, region.offset + region.bytes);
        }
        if (!is_accepted(command, holdings)) holdings = specimens.back().holdings;
        if (!is_accepted(command, holdings)) continue;
        session->pipeline().run(command::Reserve{holdings.pools, total_of(holdings.pools)});
        session->pipeline().run(command);
        session->pipeline().finish();
        ++run;
      }
    }
  });
  EXPECT_EQ(sandbox.read("findings").substr(0, 2000), "");
}

}  // namespace
}  // namespace offblas::test
