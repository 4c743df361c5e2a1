#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/blas_call.hpp"
#include "tests/support/eigen_trial.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/reduction_trial.hpp"

namespace offblas::test {
namespace {

TEST_EACH_PRECISION(Eigenvalues);

TEST_P(Eigenvalues, EveryDriverIsRightAtRandomSizes) {
  for (const bool is_direct : {false, true}) {
    sandbox.set_profile(
        {{"pipeline",
          {{"direct", is_direct}, {"piece_kib", 1}, {"compute_queues", is_direct ? 1 : 3}}}});
    sandbox.run_on_device({}, [&] {
      Random random(is_direct ? 1 : 2);
      for (const std::string& driver : kEigenDrivers) {
        for (const Index most : {2, 4, 20, 70, 150}) {
          for (const char jobz : {'N', 'V'})
            EigenTrial(driver, precision, random.between(most / 2 + 1, most), random, jobz).check();
        }
      }
    });
  }
}

TEST_P(Eigenvalues, RangesGoByIndexOrByValue) {
  sandbox.run_on_device({}, [&] {
    Random random(3);
    for (int i = 0; i < 16; ++i) {
      const Index n = random.between(30, 80);
      EigenTrial trial(i % 2 == 0 ? "syevx" : "syevr", precision, n, random,
                       i % 3 == 0 ? 'N' : 'V');
      const auto spectrum = diagonal_matrix(n, n, [](Index k) { return k; });
      trial.matrix = reflected_at_random(spectrum, precision, random);
      trial.range = i % 4 < 2 ? 'I' : 'V';
      trial.il = random.between(1, n);
      trial.iu = random.between(trial.il, n);
      trial.vl = static_cast<double>(trial.il) - 1.5;
      trial.vu = static_cast<double>(trial.iu) - 0.5;
      EXPECT_EQ(trial.check().values.size(), trial.iu - trial.il + 1);
      if (trial.range == 'I') continue;
      trial.vu = trial.vl + 0.25;
      EXPECT_THAT(trial.check().values, testing::IsEmpty());
      // The upper end belongs to the range, and the lower does not.
      EigenTrial exact(i % 2 == 0 ? "syevx" : "syevr", precision, n, random, 'N');
      exact.matrix = spectrum;
      exact.range = 'V';
      exact.vl = 3;
      exact.vu = 5;
      EXPECT_THAT(exact.call(offblas_library()).values, testing::ElementsAre(4, 5));
    }
  });
}

// These go by inverse iteration, or by divide and conquer if their eigenvalues are too close.
TEST_P(Eigenvalues, AFewPairsAreAsAccurateAsTheHosts) {
  constexpr Index kOrder = 120;
  Random random(first_trial_seed() + 9);
  const auto with_spectrum = [&](const auto& value) {
    return reflected_at_random(diagonal_matrix(kOrder, kOrder, value), precision, random);
  };
  const std::array matrices{
      random_matrix(kOrder, kOrder, precision, random),
      with_spectrum([](Index k) { return (k % 2 == 0 ? 1 : -1) + 1e-7 * static_cast<double>(k); }),
      with_spectrum([](Index k) { return std::pow(0.97, k) * (k % 2 == 0 ? 1 : -1); }),
      with_spectrum([](Index k) { return k - k % 3 + 20; })};
  sandbox.run_on_device({}, [&] {
    for (const char* driver : {"syevr", "syevx", "sygvx"}) {
      // The host's error in one or two vectors is a matter of luck, so the worst of each side
      // counts.
      SpectralAnswer our_worst, hosts_worst;
      for (int i = 0; i < 8; ++i) {
        EigenTrial trial(driver, precision, kOrder, random, i == 0 ? 'N' : 'V');
        trial.matrix = matrices[i % 4];
        const Index count = random.pick(std::array{1, 2, 15});
        trial.range = 'I';
        trial.il = random.pick(std::array<Index, 3>{1, 50, kOrder - count + 1});
        trial.iu = trial.il + count - 1;
        SpectralAnswer ours = trial.call(offblas_library()), hosts = trial.call(openblas_library());
        for (auto [own, worst] : {std::pair{&ours, &our_worst}, {&hosts, &hosts_worst}}) {
          worst->residual = std::max(worst->residual, std::exchange(own->residual, 0));
          worst->orthogonality =
              std::max(worst->orthogonality, std::exchange(own->orthogonality, 0));
        }
        ours.expect_as_good_as(hosts, hermitian_from(trial.matrix), precision);
      }
      EXPECT_LE(our_worst.residual, 4 * hosts_worst.residual) << driver;
      EXPECT_LE(our_worst.orthogonality, 4 * hosts_worst.orthogonality) << driver;
    }
  });
}

// The whole matrix of this order could come down as it lies, but not from its second column on.
TEST_P(Eigenvalues, ARangeByValueMayBeginAtAnyColumn) {
  constexpr Index kOrder = 200;
  sandbox.run_on_device({}, [&] {
    Random random(8);
    EigenTrial trial("syevr", precision, kOrder, random);
    trial.matrix = reflected_at_random(diagonal_matrix(kOrder, kOrder, [](Index k) { return k; }),
                                       precision, random);
    trial.range = 'V';
    trial.vl = 0.5;
    trial.vu = kOrder;
    EXPECT_EQ(trial.check().values.size(), kOrder - 1);
  });
}

TEST_P(Eigenvalues, HardMatricesAreWithinFourTimesTheHostsErrors) {
  constexpr Index kOrder = 273;
  Random random(4);
  sandbox.keeps_workers = true;
  for (const auto& hard : hard_matrices(kOrder, kOrder, precision, random)) {
    SCOPED_TRACE(hard.first);
    const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
      for (const char jobz : {'V', 'N'}) {
        EigenTrial trial("syevd", precision, kOrder, random, jobz);
        trial.matrix = hard.second;
        trial.check();
      }
    });
    EXPECT_EQ(outcome.faults, 0);
    EXPECT_TRUE(outcome.all_device_calls() == 2 || may_need_the_host(hard.first, precision));
  }
}

TEST_P(Eigenvalues, WhatIsNotFiniteOrAtTheEndOfTheRangeIsTheHostsAndNoFault) {
  const long double largest = is_double(precision) ? 0x1p1015L : 0x1p120L;
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    Random random(6);
    for (const long double factor : {0.0L, largest, 1 / largest}) {
      EigenTrial trial("syevd", precision, 30, random);
      for (Exact& value : trial.matrix.values) value *= factor;
      trial.check();
    }
    for (const long double special : {NAN, INFINITY}) {
      EigenTrial trial("syevd", precision, 20, random, 'N');
      trial.matrix(7, 3) = special;
      EXPECT_EQ(trial.call(offblas_library()).info, trial.call(openblas_library()).info);
    }
  });
  EXPECT_EQ(outcome.all_host_calls(), 5);
  EXPECT_EQ(outcome.faults, 0);
}

TEST_P(Eigenvalues, OfAPairWithoutADefiniteMatrixAreTheHostsError) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    Random random(9);
    for (const long double element : {3.0L, static_cast<long double>(NAN)}) {
      EigenTrial trial("sygvd", precision, 50, random);
      trial.definite(30, 10) = element;
      EXPECT_EQ(trial.call(offblas_library()).info, trial.call(openblas_library()).info);
    }
  });
  EXPECT_EQ(outcome.all_device_calls(), 0);
  EXPECT_EQ(outcome.faults, 0);
}

TEST_P(Eigenvalues, TheirStagesAreRightAtRandomSizes) {
  sandbox.run_on_device({}, [&] {
    Random random(10);
    for (const Index most : {3, 4, 6, 20, 70, 70, 150, 150})
      check_reduction("sytrd", precision, random.between(most / 2 + 2, most), 0, random);
  });
}

TEST_P(Eigenvalues, TooLittleWorkspaceIsTheHostsError) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    // The host's xerbla prints there.
    ASSERT_NE(std::freopen("/dev/null", "w", stdout), nullptr);
    Random random(7);
    for (const std::string& driver : kEigenDrivers) {
      for (const char jobz : {'N', 'V'}) {
        EigenTrial trial(driver, precision, 20, random, jobz);
        trial.lwork_change = -1;
        EXPECT_LT(trial.call(offblas_library()).info, 0) << driver;
      }
    }
  });
  EXPECT_EQ(outcome.all_device_calls(), 0);
}

}  // namespace
}  // namespace offblas::test
