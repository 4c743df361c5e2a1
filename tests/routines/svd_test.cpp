#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/blas_call.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/reduction_trial.hpp"
#include "tests/support/svd_trial.hpp"

namespace offblas::test {
namespace {

const std::array kSvdJobs{"N",  "S",  "A",  "O",  "NN", "SN", "NS",
                          "AS", "SA", "ON", "NO", "OA", "SO", ""};

TEST_EACH_PRECISION(SingularValues);

TEST_P(SingularValues, EveryJobIsRightAtRandomSizes) {
  for (const bool is_direct : {false, true}) {
    sandbox.set_profile(
        {{"pipeline",
          {{"direct", is_direct}, {"piece_kib", 1}, {"compute_queues", is_direct ? 1 : 3}}}});
    sandbox.run_on_device({}, [&] {
      Random random(is_direct ? 1 : 2);
      for (const char* jobs : kSvdJobs) {
        for (const Index most : {2, 5, 30, 130}) {
          const Index length = random.between(most / 2 + 1, most);
          const Index other = length + random.between(0, 2) * random.between(1, length);
          const bool is_wide = random.between(0, 1) == 0;
          SvdTrial(jobs, precision, is_wide ? length : other, is_wide ? other : length, random)
              .check();
        }
      }
    });
  }
}

TEST_P(SingularValues, HardMatricesAreWithinFourTimesTheHostsErrors) {
  Random random(4);
  sandbox.keeps_workers = true;
  for (const auto& [m, n] : {std::pair{210, 210}, {100, 230}}) {
    for (const auto& hard : hard_matrices(m, n, precision, random)) {
      SCOPED_TRACE(hard.first);
      const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
        for (const char* jobs : {"S", "N"}) {
          SvdTrial trial(jobs, precision, hard.second.rows, hard.second.cols, random);
          trial.matrix = hard.second;
          trial.check();
        }
      });
      EXPECT_EQ(outcome.faults, 0);
      const bool has_degenerate_qr = hard.first == "all ones" && m != n;
      EXPECT_TRUE(outcome.all_device_calls() == 2 || has_degenerate_qr ||
                  may_need_the_host(hard.first, precision));
    }
  }
}

TEST_P(SingularValues, SmallOnesOfABidiagonalMatrixHaveAllTheirDigits) {
  constexpr Index kOrder = 120;
  // In single precision, a steeper fall would come near underflow and go to the host.
  const double ratio = is_double(precision) ? 0.7 : 0.85;
  sandbox.run_on_device({}, [&] {
    Random random(11);
    SvdTrial trial("N", precision, kOrder, kOrder, random);
    trial.matrix = Dense::of(kOrder, kOrder, [&](Index row, Index col) {
      const bool is_stored = (col == row || col == row + 1) && row < kOrder - 1;
      return is_stored ? (2 + random.value(precision).real()) * std::pow(ratio, row) : 0;
    });
    const auto ours = trial.call(offblas_library()).values,
               hosts = trial.call(openblas_library()).values;
    for (Index i = 0; i < kOrder; ++i)
      EXPECT_LE(std::abs(ours.at(i) - hosts.at(i)), 300 * roundoff_in(precision) * hosts.at(i))
          << i;
  });
}

TEST_P(SingularValues, LeastSquaresHaveTheHostsRankAndSolution) {
  sandbox.run_on_device({}, [&] {
    Random random(12);
    for (const auto& [m, n] :
         {std::pair{110, 110}, {260, 110}, {120, 110}, {110, 120}, {110, 260}}) {
      SvdTrial trial("", precision, m, n, random);
      trial.sides = random_matrix(m, random.between(1, 150), precision, random);
      trial.check();
      EXPECT_EQ(trial.rank, 110);
      trial.matrix = reflected_at_random(
          diagonal_matrix(m, n, [](Index i) { return i % 2 == 0 ? 500 + i : 0; }), precision,
          random);
      trial.rcond = 1e-3;
      trial.check();
      EXPECT_EQ(trial.rank, 55);
    }
  });
}

TEST_P(SingularValues, WhatTheHostMightDecideOtherwiseIsTheHostsAndNoFault) {
  const long double largest = is_double(precision) ? 0x1p1015L : 0x1p120L;
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    ASSERT_NE(std::freopen("/dev/null", "w", stdout), nullptr);  // The host's xerbla prints there.
    Random random(6);
    for (const long double factor : {0.0L, largest, 1 / largest}) {
      SvdTrial trial("S", precision, random.pick(std::array{30, 70}), 30, random);
      for (Exact& value : trial.matrix.values) value *= factor;
      trial.check();
    }
    SvdTrial unfinite("N", precision, 20, 20, random);
    unfinite.matrix(7, 3) = NAN;
    EXPECT_EQ(unfinite.call(offblas_library()).info, unfinite.call(openblas_library()).info);
    // Its smallest value is a rounding error, and so is the threshold.
    SvdTrial singular("", precision, 40, 30, random);
    for (Index row = 0; row < 40; ++row) singular.matrix(row, 9) = singular.matrix(row, 4);
    EXPECT_EQ(singular.call(offblas_library()).vectors.values,
              singular.call(openblas_library()).vectors.values);
  });
  EXPECT_EQ(outcome.all_host_calls(), 5);
  EXPECT_EQ(outcome.faults, 0);
}

TEST_P(SingularValues, TheLeastWorkspaceIsTheHosts) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    ASSERT_NE(std::freopen("/dev/null", "w", stdout), nullptr);
    Random random(7);
    for (const char* jobs : kSvdJobs) {
      for (const auto& [m, n] :
           {std::pair{6, 6}, {9, 7}, {5, 7}, {13, 7}, {90, 3}, {3, 120}, {27, 53}}) {
        SvdTrial trial(jobs, precision, m, n, random);
        trial.wants_info_only = true;
        trial.lwork = trial.least_lwork(openblas_library());
        EXPECT_EQ(trial.call(offblas_library()).info, 0);
        --trial.lwork;
        EXPECT_LT(trial.call(offblas_library()).info, 0)
            << jobs << " " << m << "x" << n << " " << trial.lwork;
      }
    }
  });
  EXPECT_EQ(outcome.all_device_calls(), 7 * kSvdJobs.size());
}

TEST_P(SingularValues, TheirStagesAreRightAtRandomSizes) {
  sandbox.run_on_device({}, [&] {
    Random random(10);
    for (const Index most : {3, 3, 6, 20, 20, 70, 150, 150})
      check_reduction("gebrd", precision, random.between(2, most), random.between(2, most), random);
  });
}

}  // namespace
}  // namespace offblas::test
