// Nonsymmetric eigenproblems, Schur forms and Sylvester equations, beside the same calls on
// OpenBLAS.

#include <gmock/gmock.h>

#include <cfenv>

#include "tests/support/blas_call.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/support/per_precision.hpp"

namespace offblas::test {
namespace {

// trevc and trsyl hand the device their products, which only a matrix of several blocks has. The
// blocks grow with the host's threads, so the tests fix their number.
const Environment kTwoThreads{{"OPENBLAS_NUM_THREADS", "2"}};
bool is_substitution(const std::string& routine) { return routine.starts_with("tr"); }

TEST_EACH_PRECISION(Nonsymmetric);

TEST_P(Nonsymmetric, EveryRoutineIsRightAtRandomSizes) {
  sandbox.run_on_device(kTwoThreads, [&] {
    Random random(1);
    for (const std::string routine : kSchurRoutines) {
      if (is_substitution(routine)) {
        SchurTrial(routine, precision, random.between(130, 150), random).check();
        continue;
      }
      for (const Index most : {4, 30, 100})
        SchurTrial(routine, precision, random.between(most * 3 / 4, most), random).check();
    }
  });
}

TEST_P(Nonsymmetric, EverySpellingReachesTheDevice) {
  use_library_with_lapacke(sandbox, precision);
  sandbox.run_on_device(kTwoThreads, [&] {
    Random random(2);
    for (const std::string routine : kSchurRoutines) {
      // LAPACKE has no trevc3.
      if (routine == "trevc3") continue;
      for (const Spelling spelling :
           {Spelling{Way::lapacke, /*row_major=*/true},
            Spelling{routine.size() % 2 == 0 ? Way::upper_case : Way::lapacke_work}}) {
        SchurTrial trial(routine, precision, is_substitution(routine) ? 131 : 36, random);
        trial.spelling = spelling;
        trial.check();
      }
    }
  });
}

TEST_P(Nonsymmetric, HardMatricesAreAsAccurateAsOnTheHost) {
  sandbox.run_on_device(kTwoThreads, [&] {
    Random random(3);
    constexpr Index kOrder = 135;
    for (const auto& [name, matrix] : hard_nonsymmetric_matrices(kOrder, precision, random)) {
      SCOPED_TRACE(name);
      for (const char* routine : {"gees", "geevx"}) {
        SchurTrial trial(routine, precision, kOrder, random);
        trial.matrix = matrix;
        trial.balancing = 'B';
        trial.sense = 'N';
        const std::vector<Exact> values = trial.check().eigenvalues;
        const auto size = [](Exact value) { return std::abs(value); };
        EXPECT_TRUE(name != "positive" || values.front() == std::ranges::max(values, {}, size));
      }
    }
  });
}

// The vectors of a triangle with equal diagonal elements grow by the reciprocal of a rounding error
// in each row, and would overflow within a few rows.
TEST_P(Nonsymmetric, ATriangleKeepsItsDiagonalAndGetsFiniteVectors) {
  sandbox.run_on_device(kTwoThreads, [&] {
    Random random(4);
    SchurTrial trial("geev", precision, 140, random);
    trial.matrix = Dense::of(140, 140, [&](Index row, Index col) {
      return row == col ? 3 : row < col ? trial.matrix(row, col) : 0;
    });
    EXPECT_THAT(trial.check().eigenvalues, testing::Each(Exact(3)));
  });
}

TEST_P(Nonsymmetric, TheHostGetsWhatIsNotFiniteOrNearlySingular) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    Random random(5);
    // With either sign, A and B have eigenvalues that cancel. LAPACK reports that in `info`.
    SchurTrial singular("trsyl", precision, 140, random);
    singular.matrix = singular.second = Dense::of(140, 140, [&](Index row, Index col) {
      return Exact(row != col ? 0 : row % 2 == 0 ? 1 : -1);
    });
    EXPECT_EQ(singular.check().facts.front(), 1);

    // LAPACK scales this matrix before it begins.
    SchurTrial extreme("geev", precision, 50, random);
    extreme.matrix = scaled_columns(
        extreme.matrix, std::vector(50, std::exp2(is_double(precision) ? 900.0L : 100.0L)));
    extreme.check();

    // Some versions of gehrd's callers refuse a NaN, but gehrd itself does not.
    Dense spoilt = random_matrix(50, 50, precision, random);
    spoilt(40, 0) = NAN;
    const auto count_nans_from = [&](void* library) {
      const LapackMatrix a(precision, spoilt), tau(precision, 49), work(precision, 50);
      LapackCall("gehrd", precision).pass(50, 1, 50, a, tau.data(), work.data(), 50).run(library);
      return std::ranges::count_if(a.read().values,
                                   [](Exact each) { return std::isnan(each.real()); });
    };
    EXPECT_EQ(count_nans_from(offblas_library()), count_nans_from(openblas_library()));
  });
  EXPECT_EQ(outcome.all_host_calls(), 3);
  EXPECT_EQ(outcome.faults, 0);
}

// The first call stays on the host, because the program has set a rounding mode for it.
TEST_P(Nonsymmetric, IdenticalCallsGiveTheSameOrderAndSigns) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    Random random(6);
    const SchurTrial trial("geev", precision, 90, random);
    const SchurAnswer first = trial.call(offblas_library(), [] { std::fesetround(FE_UPWARD); });
    std::fesetround(FE_TONEAREST);
    const SchurAnswer second = trial.check();
    const long double slack = 100 * std::sqrt(roundoff_in(precision));
    for (std::size_t i = 0; i < first.eigenvalues.size(); ++i)
      EXPECT_LT(std::abs(first.eigenvalues[i] - second.eigenvalues[i]), slack) << i;
    EXPECT_LT(longest_column(first.vectors - second.vectors), slack);
  });
  EXPECT_EQ(outcome.all_host_calls(), 1);
  EXPECT_EQ(outcome.all_device_calls(), 1);
}

TEST(NonsymmetricLog, SaysWhereEachStageRan) {
  const Outcome outcome = Sandbox().run({{"OFFBLAS_MODE", "device"}, {"OFFBLAS_LOG", "calls"}}, [] {
    Random random(7);
    SchurTrial("gees", Precision::f64, 60, random).check();
  });
  EXPECT_THAT(outcome.err,
              testing::ContainsRegex("dgees [^\n]*; gehrd on the device in [0-9.]+ ms; "
                                     "hseqr on the device in [0-9.]+ ms"));
}

TEST(NonsymmetricWithoutADevice, SubstitutionsAreBlockedAndASchurFormKeepsItsOrder) {
  Sandbox sandbox;
  Environment variables = no_driver();
  variables.insert({{"OFFBLAS_LOG", "calls"}, {"OFFBLAS_HOME", sandbox.path("fresh")}});
  const Outcome outcome = sandbox.run(variables, [&] {
    Random random(7);
    SchurTrial("trsyl", Precision::f64, 260, random).check();
    SchurTrial trial("gees", Precision::f64, 130, random);
    trial.call(offblas_library());
    trial.call(offblas_library());
    trial.matrix(77, 5) += 1;
    trial.call(offblas_library());
  });
  EXPECT_THAT(outcome.err, testing::ContainsRegex("dtrsyl [^\n]*blocked"));
  EXPECT_EQ(count_of("the same Schur form before", outcome.err), 1) << outcome.err;
}

}  // namespace
}  // namespace offblas::test
