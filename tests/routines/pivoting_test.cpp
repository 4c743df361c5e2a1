// Indefinite systems, pivoted and blocked QR, and condition numbers, beside the same calls on
// OpenBLAS.

#include <gmock/gmock.h>

#include <numeric>

#include "tests/support/blas_call.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/support/per_precision.hpp"

namespace offblas::test {
namespace {

TEST_EACH_PRECISION(Pivoting);

TEST_P(Pivoting, EveryRoutineIsRightAtRandomSizes) {
  sandbox.run_on_device({}, [&] {
    Random random(1);
    for (const std::string& routine : pivoting_routines(precision)) {
      for (const Index most : {1, 3, 9, 30, 70, 140})
        PivotingTrial(routine, precision, random.between(most / 2 + 1, most),
                      random.between(1, most), random)
            .check();
    }
    // A 2 x 2 pivot may lie across the end of a panel, or of a block of the check's conversion.
    for (const Index order : {62, 63, 64, 65, 126, 127, 128, 300})
      PivotingTrial(random.pick(std::array{"sytrf", "SYtrf"}), precision, order, 1, random).check();
  });
}

TEST_P(Pivoting, EverySpellingReachesTheDevice) {
  use_library_with_lapacke(sandbox, precision);
  sandbox.run_on_device({}, [&] {
    Random random(2);
    for (const std::string& routine : pivoting_routines(precision)) {
      for (const Spelling spelling :
           {Spelling{Way::upper_case}, Spelling{Way::lapacke, /*row_major=*/true},
            Spelling{Way::lapacke_work, /*row_major=*/false}}) {
        PivotingTrial trial(routine, precision, random.between(20, 40), random.between(20, 40),
                            random);
        trial.spelling = spelling;
        trial.check();
      }
    }
  });
}

// The lower triangle of a saddle point matrix, whose entries of 0 and 1 make many exact ties.
Dense saddle_point_matrix(Index variables, Index constraints) {
  return Dense::of(variables + constraints, variables + constraints, [&](Index row, Index col) {
    if (row < variables) return row == col ? 0.25L : 0;
    return col < variables && col / 2 == row - variables ? 1.0L : 0;
  });
}

TEST_P(Pivoting, HardMatricesGetTheHostsPivots) {
  sandbox.run_on_device({}, [&] {
    Random random(3);
    for (const char uplo : {'L', 'U'}) {
      PivotingTrial trial("sytrf", precision, 150, 1, random);
      trial.uplo = uplo;
      trial.roundings *= 100;
      const Dense noise = random_matrix(150, 150, precision, random);
      const Dense hollow = Dense::of(
          150, 150, [&](Index row, Index col) { return row == col ? 0 : noise(row, col); });
      for (const Dense& matrix : {noise, hollow, saddle_point_matrix(100, 50)}) {
        trial.matrix = matrix;
        trial.check();
      }
    }

    // The lengths of these columns fall too far for one Gram matrix, and two of them are fixed.
    PivotingTrial graded("geqp3", precision, 170, 150, random);
    const long double step = is_double(precision) ? 0.7L : 0.9L;
    const Dense weights = diagonal_matrix(170, 170, [&](Index i) { return std::pow(step, i); });
    graded.matrix = weights * random_matrix(170, 150, precision, random);
    graded.roundings *= 100;
    graded.check();
    graded.fixed_columns[20] = graded.fixed_columns[77] = 5;
    graded.check();
  });
}

TEST_P(Pivoting, GelsyFindsTheRankAndTheShortestSolution) {
  sandbox.run_on_device({}, [&] {
    Random random(4);
    for (const auto& [m, n] : {std::pair{120, 90}, {90, 120}}) {
      PivotingTrial trial("gelsy", precision, m, n, random);
      trial.matrix =
          random_matrix(m, 25, precision, random) * random_matrix(25, n, precision, random);
      trial.rcond = 1e-3;
      const PivotingAnswer ours = trial.call(offblas_library()),
                           hosts = trial.call(openblas_library());
      EXPECT_EQ(ours.rank, 25);
      EXPECT_EQ(hosts.rank, 25);
      const Dense wanted = hosts.matrices[1].corner(n, trial.sides.cols);
      EXPECT_LT(longest_column(ours.matrices[1].corner(n, trial.sides.cols) - wanted),
                1000 * roundoff_in(precision) * longest_column(wanted));
    }
  });
}

TEST_P(Pivoting, SingularAndNonFiniteMatricesGetTheHostsAnswer) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    Random random(5);
    for (const char* routine : {"sytrf", "sysv", "sytri", "sycon", "gecon", "trcon"}) {
      PivotingTrial trial(routine, precision, 80, 2, random);
      for (Index i = 0; i < 80; ++i) trial.matrix(i, 30) = trial.matrix(30, i) = 0;
      EXPECT_EQ(trial.check().info, std::string(routine).ends_with("con") ? 0 : 31);
    }
    for (const char* routine : {"sytrf", "geqp3", "gelsy"}) {
      PivotingTrial trial(routine, precision, 80, 60, random);
      trial.matrix(50, 30) = NAN;
      trial.check();
    }
  });
  EXPECT_EQ(outcome.faults, 0);
}

// A caller may pass any triangles, and the product is then not the one that their diagonals imply.
TEST(BlockReflectors, TrianglesThatDoNotBelongToTheVectorsAreLeftToTheHost) {
  const Outcome outcome = Sandbox().run({{"OFFBLAS_MODE", "device"}}, [] {
    constexpr Index kRows = 50, kReflectors = 8;
    Random random(6);
    const Dense sides = random_matrix(kRows, 3, Precision::f64, random);
    const LapackMatrix v(Precision::f64, random_matrix(kRows, kReflectors, Precision::f64, random)),
        work(Precision::f64, kRows * kReflectors), ours(Precision::f64, sides),
        hosts(Precision::f64, sides);
    LapackMatrix t(Precision::f64, kReflectors, kReflectors);
    LapackCall("geqrt", Precision::f64)
        .pass(kRows, kReflectors, kReflectors, v, t, work.data())
        .run(openblas_library());
    t.set(2, 5, t.get(2, 5) + 1e-6L);
    for (const auto& [library, c] :
         {std::pair{offblas_library(), &ours}, {openblas_library(), &hosts}})
      LapackCall("gemqrt", Precision::f64)
          .pass('L', 'N', kRows, 3, kReflectors, kReflectors, v, t, *c, work.data())
          .run(library);
    EXPECT_EQ(longest_column(ours.read() - hosts.read()), 0);
  });
  EXPECT_EQ(outcome.all_device_calls(), 0);
}

// The inverse and the condition estimators take their blocked forms only at sizes for which the
// extended precision of a PivotingTrial is too slow.
TEST(BlockedForms, OfTheInverseAndTheEstimatorsAgreeWithTheHost) {
  Environment variables = no_driver();
  variables["OFFBLAS_LOG"] = "calls";
  const Outcome outcome = Sandbox().run(variables, [] {
    constexpr Index n = 2048;
    Random random(8);
    std::vector<double> matrix(n * n), work(64 * n);
    for (Index i = 0; i < n * n; ++i)
      matrix[i] = random.value(Precision::f64).real() / n + (i % (n + 1) == 0 ? 1 : 0);
    std::vector<std::int32_t> integers(n);
    for (const std::string routine : {"gecon", "pocon", "trcon", "sytri"}) {
      const auto answer_of = [&](void* library) {
        std::vector<double> a = matrix;
        LapackCall call(routine, Precision::f64);
        double estimate = 0;
        std::iota(integers.begin(), integers.end(), 1);
        if (routine == "sytri") call.pass('U', n, a.data(), n, integers.data(), work.data());
        if (routine == "trcon") call.pass('I', 'U', 'N', n, a.data(), n);
        if (routine == "gecon" || routine == "pocon")
          call.pass(routine == "gecon" ? '1' : 'L', n, a.data(), n, 1.0);
        if (routine != "sytri") call.pass(&estimate, work.data(), integers.data());
        EXPECT_EQ(call.run(library), 0);
        a.push_back(estimate);
        return a;
      };
      const auto is_near = [](double one, double other) { return std::abs(one - other) < 1e-12; };
      EXPECT_TRUE(
          std::ranges::equal(answer_of(offblas_library()), answer_of(openblas_library()), is_near))
          << routine;
    }
  });
  EXPECT_EQ(count_of("in blocked form", outcome.err), 4) << outcome.err;
}

// Without a device, large calls of the routines that the host runs unblocked take their blocked
// forms.
TEST(BlockedForms, ServeLargeCallsWithoutADeviceUnlessTheModeIsHost) {
  const std::vector<std::string> routines{"sytrf", "sytrs", "sysv", "geqp3", "gelsy"};
  Sandbox sandbox;
  for (const char* mode : {"auto", "host"}) {
    Environment variables = no_driver();
    variables.insert({{"OFFBLAS_MODE", mode}, {"OFFBLAS_LOG", "calls"}});
    const Outcome outcome = sandbox.run(variables, [&] {
      Random random(7);
      for (const std::string& routine : routines) {
        const bool is_qr = routine == "geqp3" || routine == "gelsy";
        PivotingTrial(routine, Precision::f64, 512, is_qr ? 256 : 48, random).check();
      }
    });
    EXPECT_EQ(count_of("in blocked form", outcome.err), *mode == 'a' ? routines.size() : 0)
        << outcome.err;
  }
}

}  // namespace
}  // namespace offblas::test
