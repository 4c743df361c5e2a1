// The sign of an eigenvector or a singular vector is arbitrary, but programs depend on it: a
// principal component or a seeded draw must not change with the place where a call has run.

#include <dlfcn.h>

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

void expect_signs_of_host(const auto& trial, Range strong, Index percent = 95) {
  const Dense ours = trial.call(offblas_library()).vectors,
              hosts = trial.call(openblas_library()).vectors;
  EXPECT_GE(count_alike(ours, hosts, {0, ours.cols}), ours.cols * percent / 100);
  EXPECT_EQ(count_alike(ours, hosts, strong), strong.size());
}

TEST_EACH_PRECISION(Signs);

TEST_P(Signs, OfEigenvectorsAreTheHostsWhereItHasARule) {
  constexpr Index kOrder = 140;
  sandbox.run_on_device({}, [&] {
    Random random(5);
    for (const auto& [driver, range] :
         {std::pair{"syevd", 'A'}, {"syevr", 'A'}, {"syevr", 'I'}, {"syevx", 'I'}}) {
      for (const char uplo : {'L', 'U'}) {
        SCOPED_TRACE(testing::Message() << driver << " " << range << uplo);
        EigenTrial trial(driver, precision, kOrder, random);
        trial.uplo = uplo;
        trial.range = range;
        trial.il = 40;
        const bool has_strong_components = driver == std::string("syevd");
        if (has_strong_components) {
          const Dense data = data_with_strong_components(kOrder, 2 * kOrder, precision, random);
          trial.matrix = data * data.op('C');
        }
        // A change of the input by one rounding changes a tenth of the signs of the host's own
        // syevr.
        expect_signs_of_host(trial,
                             {has_strong_components ? kOrder - kStrongComponents : kOrder, kOrder},
                             driver == std::string("syevr") ? 85 : 95);
      }
    }
  });
}

TEST_P(Signs, OfSingularVectorsAreThoseOfTheHostsGesdd) {
  sandbox.run_on_device({}, [&] {
    Random random(5);
    for (const auto& [m, n] : {std::pair{140, 140}, {300, 140}, {140, 300}, {140, 170}, {20, 24}}) {
      SCOPED_TRACE(testing::Message() << m << "x" << n);
      SvdTrial trial("S", precision, m, n, random);
      trial.matrix = data_with_strong_components(m, n, precision, random);
      expect_signs_of_host(trial, {0, kStrongComponents});
    }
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
