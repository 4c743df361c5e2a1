#include <dlfcn.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/eigen_trial.hpp"
#include "tests/support/per_precision.hpp"

namespace offblas::test {
namespace {

using Elements = std::function<Exact(Index row, Index col)>;

Dense square_of(Index n, const Elements& element) {
  Dense matrix(n, n);
  for (Index i = 0; i < n * n; ++i) matrix.values[i] = element(i % n, i / n);
  return matrix;
}

Dense with_spectrum(Index n, const std::function<long double(Index)>& value) {
  return square_of(n, [&](Index row, Index col) { return row == col ? value(row) : 0; });
}

// A similarity by a few reflectors, which fills the matrix.
Dense reflected_at_random(Dense a, Precision precision, Random& random) {
  for (int side = 0; side < 6; side += 2) {
    std::vector<Exact> v(a.rows);
    long double squares = 0;
    for (Exact& each : v) squares += std::norm(each = random.value(precision));
    for (int turn = 0; turn < 2; ++turn, a = a.op('C')) {
      for (Index col = 0; col < a.cols; ++col) {
        Exact product = 0;
        for (Index row = 0; row < a.rows; ++row) product += std::conj(v[row]) * a(row, col);
        for (Index row = 0; row < a.rows; ++row) a(row, col) -= 2 / squares * product * v[row];
      }
    }
  }
  return a;
}

// Copies of Wilkinson's W21, whose eigenvalues come in close pairs, joined by `glue`.
Dense glued_wilkinson(Index n, long double glue) {
  return square_of(n, [glue](Index row, Index col) -> long double {
    if (row == col) return std::abs(static_cast<long double>(row % 21) - 10);
    return std::abs(row - col) != 1 ? 0 : std::max(row, col) % 21 == 0 ? glue : 1;
  });
}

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
      const auto spectrum = with_spectrum(n, [](Index k) { return k; });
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
      trial.matrix = spectrum;
      trial.vl = 3;
      trial.vu = 5;
      EXPECT_THAT(trial.call(offblas_library()).values, testing::ElementsAre(4, 5));
    }
  });
}

// The whole matrix of this order could come down as it lies, but not from its second column on.
TEST_P(Eigenvalues, ARangeByValueMayBeginAtAnyColumn) {
  constexpr Index kOrder = 200;
  sandbox.run_on_device({}, [&] {
    Random random(8);
    EigenTrial trial("syevr", precision, kOrder, random);
    trial.matrix = with_spectrum(kOrder, [](Index k) { return k; });
    trial.range = 'V';
    trial.vl = 0.5;
    trial.vu = kOrder;
    EXPECT_EQ(trial.check().values.size(), kOrder - 1);
  });
}

TEST_P(Eigenvalues, HardMatricesAreWithinFourTimesTheHostsErrors) {
  constexpr Index kOrder = 273;
  const long double rounding = is_double(precision) ? 0x1p-53 : 0x1p-24;
  const long double far = is_double(precision) ? 0x1p900L : 0x1p90L;
  sandbox.run_on_device({}, [&] {
    Random random(4);
    const auto full = [&](const Dense& a) { return reflected_at_random(a, precision, random); };
    const auto weighted = [&](const std::function<long double(Index)>& weight) {
      return square_of(kOrder, [&](Index row, Index col) {
        return Exact(random.value(precision)) * weight(row) * weight(col);
      });
    };
    const auto graded = [&](Index i) { return std::pow(rounding, 4.0L * i / kOrder); };
    const std::map<std::string, Dense> matrices{
        {"glued", glued_wilkinson(kOrder, std::sqrt(rounding))},
        {"glued, full", full(glued_wilkinson(kOrder, 100 * rounding))},
        {"clustered",
         full(with_spectrum(kOrder, [&](Index i) { return i % 3 + 20 * i * rounding; }))},
        {"graded down", weighted(graded)},
        {"graded up", weighted([&](Index i) { return graded(kOrder - i); })},
        {"of low rank",
         full(with_spectrum(kOrder, [](Index i) { return i % 50 == 0 ? i + 1 : 0; }))},
        {"all ones", square_of(kOrder, [](Index, Index) { return 1; })},
        {"diagonal", with_spectrum(kOrder, [](Index i) { return i * 37 % 101 - 50; })},
        {"second difference",
         square_of(kOrder, [](Index i, Index j) { return i == j       ? 2
                                                         : i - j == 1 ? -1
                                                                      : 0; })},
        {"huge", weighted([&](Index) { return std::sqrt(far); })},
        {"tiny", weighted([&](Index) { return std::sqrt(1 / far); })}};
    for (const auto& [name, matrix] : matrices) {
      SCOPED_TRACE(name);
      EigenTrial trial("syevd", precision, kOrder, random);
      trial.matrix = matrix;
      trial.check();
      EigenTrial values("syevd", precision, kOrder, random, 'N');
      values.matrix = matrix;
      values.check();
    }
  });
}

TEST_P(Eigenvalues, MostVectorsHaveTheSignsOfTheHostsSyevd) {
  constexpr Index kOrder = 140;
  sandbox.run_on_device({}, [&] {
    Random random(5);
    for (const char uplo : {'L', 'U'}) {
      EigenTrial trial("syevd", precision, kOrder, random);
      trial.uplo = uplo;
      const Dense ours = trial.call(offblas_library()).vectors;
      const Dense hosts = trial.call(dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL)).vectors;
      Index alike = 0;
      for (Index col = 0; col < kOrder; ++col) {
        Exact product = 0;
        for (Index row = 0; row < kOrder; ++row)
          product += std::conj(ours(row, col)) * hosts(row, col);
        alike += product.real() > 0.99 ? 1 : 0;
      }
      EXPECT_GT(alike, kOrder * 3 / 4) << uplo;
    }
  });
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
      EXPECT_EQ(trial.call(offblas_library()).info,
                trial.call(dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL)).info);
    }
  });
  EXPECT_EQ(outcome.all_host_calls(), 5);
  EXPECT_EQ(outcome.faults, 0);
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
