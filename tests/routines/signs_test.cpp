// The sign of an eigenvector or a singular vector is arbitrary, but programs depend on it: a
// principal component or a seeded draw must not change with the place where a call has run.

#include <dlfcn.h>

#include "problem/shape.hpp"
#include "system/settings.hpp"
#include "tests/support/blas_call.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/svd_trial.hpp"

namespace offblas::test {
namespace {

// How many of these columns have the same sign, or in complex numbers the same phase.
Index count_alike(const Dense& some, const Dense& others, Range columns) {
  const Dense products = some.op('C') * others, squares = some.op('C') * some;
  Index alike = 0;
  for (Index i = columns.begin; i < columns.end; ++i)
    alike += products(i, i).real() > 0.9 * squares(i, i).real() ? 1 : 0;
  return alike;
}

// Noise, and a few strong components, as real data has. The vectors of those converge in the first
// rows of the condensed matrix, and are deflated in every merge.
constexpr Index kStrongComponents = 5;
Dense data_with_strong_components(Index rows, Index cols, Precision precision, Random& random) {
  const Dense strong =
      scaled_columns(random_matrix(rows, kStrongComponents, precision, random), {4, 3, 2, 1.5, 1});
  return random_matrix(rows, cols, precision, random) -
         strong * random_matrix(kStrongComponents, cols, precision, random);
}

// A change of the input by one rounding changes a few of the host's own signs, and a tenth of those
// of its syevr. So the shares are taken over several calls. Without a rule, half would agree.
struct SignTally {
  void add(const auto& trial, Range strong) {
    const Dense ours = trial.call(offblas_library()).vectors,
                hosts = trial.call(openblas_library()).vectors;
    vectors += ours.cols;
    alike += count_alike(ours, hosts, {0, ours.cols});
    strong_vectors += strong.size();
    strong_alike += count_alike(ours, hosts, strong);
  }

  void expect_percent_alike(Index percent) const {
    EXPECT_GE(100 * alike, percent * vectors);
    EXPECT_GE(100 * strong_alike, 75 * strong_vectors);
  }

  Index vectors = 0, alike = 0, strong_vectors = 0, strong_alike = 0;
};

TEST_EACH_PRECISION(Signs);

TEST_P(Signs, OfEigenvectorsAreTheHostsWhereItHasARule) {
  sandbox.run_on_device({}, [&] {
    Random random(5);
    SignTally by_merges;
    for (const Index n : {140, 110, 60, 55, 50, 45}) {
      EigenTrial trial("syevd", precision, n, random);
      trial.uplo = n % 20 == 0 ? 'L' : 'U';
      const Dense data = data_with_strong_components(n, 2 * n, precision, random);
      trial.matrix = data * data.op('C');
      by_merges.add(trial, {n - kStrongComponents, n});
    }
    by_merges.expect_percent_alike(92);
    for (const auto& [driver, range] : {std::pair{"syevr", 'A'}, {"syevr", 'I'}, {"syevx", 'I'}}) {
      SCOPED_TRACE(testing::Message() << driver << " " << range);
      SignTally tally;
      for (const char uplo : {'L', 'U'}) {
        EigenTrial trial(driver, precision, 110, random);
        trial.uplo = uplo;
        trial.range = range;
        // So few vectors come from inverse iteration, and more from divide and conquer.
        trial.il = uplo == 'L' ? 100 : 40;
        tally.add(trial, {});
      }
      tally.expect_percent_alike(range == 'A' ? 80 : 95);
    }
  });
}

TEST_P(Signs, OfSingularVectorsAreThoseOfTheHostsGesdd) {
  sandbox.run_on_device({}, [&] {
    Random random(5);
    SignTally tally;
    // Each shape takes another path, and one that lost its signs would lower the share by a tenth.
    for (const auto& [m, n] : {std::pair{110, 110}, {240, 110}, {110, 240}, {140, 170}, {20, 24}}) {
      SvdTrial trial("S", precision, m, n, random);
      trial.matrix = data_with_strong_components(m, n, precision, random);
      tally.add(trial, {0, kStrongComponents});
    }
    tally.expect_percent_alike(95);
  });
}

TEST_P(Signs, OfIdenticalCallsAreIdenticalWhereverEachRuns) {
  constexpr Index kOrder = 70;
  use_library_with_lapacke(sandbox, precision);
  const Outcome outcome = sandbox.run({}, [&] {
    const auto set_mode =
        reinterpret_cast<bool (*)(int)>(dlsym(offblas_library(), "offblas_set_mode"));
    Random random(6);
    const auto call_in_turn = [&](auto trial, Mode first, Mode second) {
      trial.spelling = {random.pick(std::array{Way::fortran, Way::lapacke})};
      trial.spelling.row_major = trial.spelling.way == Way::lapacke;
      ASSERT_TRUE(set_mode(static_cast<int>(first)));
      const Dense before = trial.call(offblas_library()).vectors;
      if (first == Mode::host && !trial.spelling.row_major) {
        EXPECT_EQ(before.values, trial.call(openblas_library()).vectors.values);
      }
      ASSERT_TRUE(set_mode(static_cast<int>(second)));
      EXPECT_EQ(count_alike(before, trial.check().vectors, {0, kOrder}), kOrder);
    };
    for (const auto& [first, second] :
         {std::pair{Mode::host, Mode::device}, {Mode::device, Mode::host}}) {
      for (const char* driver : {"syev", "syevx", "syevr", "sygv"})
        call_in_turn(EigenTrial(driver, precision, kOrder, random), first, second);
      call_in_turn(SvdTrial("SS", precision, kOrder + 20, kOrder, random), first, second);
      call_in_turn(SvdTrial("SO", precision, kOrder, 2 * kOrder, random), first, second);
    }
  });
  EXPECT_EQ(outcome.all_device_calls(), 12);
  EXPECT_EQ(outcome.all_host_calls(), 12);
}

}  // namespace
}  // namespace offblas::test
