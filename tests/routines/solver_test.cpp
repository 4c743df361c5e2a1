#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/compared_trial.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/solver_trial.hpp"
#include "tests/support/trace.hpp"
#include "tuning_db/fields.hpp"

namespace offblas::test {
namespace {

const Environment kDevice{{"OFFBLAS_MODE", "device"}};

void change(Matrix& matrix, const std::function<Exact(Index, Index, Exact)>& value) {
  matrix.fill([&](Index row, Index col) { return value(row, col, matrix.get(row, col)); });
}

TEST_EACH_PRECISION(Solver);

TEST_P(Solver, EveryRoutineIsRightAtRandomSizes) {
  for (const bool is_direct : {false, true}) {
    sandbox.set_profile({{"pipeline", {{"direct", is_direct}, {"piece_kib", 1}}}});
    sandbox.run_on_device({}, [&] {
      Random random(is_direct ? 1 : 2);
      for (const std::string& routine : lapack_routines()) {
        for (const Index most : {1, 3, 9, 20, 20, 40, 70, 140})
          check_lapack(routine, precision, random.between(1, most), random.between(1, most),
                       random);
      }
    });
  }
}

TEST_P(Solver, ManyBlocksStripsAndLongSidesAreRight) {
  // The cap narrows the strips, and so the parts in which the matrix crosses the link.
  const std::string cap = std::to_string(element_bytes(precision) * 1100) + "K";
  sandbox.run_on_device(
      {{"OFFBLAS_DEVICE_MEMORY", tested_device()["type"] == "cpu" ? cap : ""}}, [&] {
        Random random(3);
        for (const std::string& routine : kFactorisations)
          SolverTrial(routine, precision, 290, 281, random).check();
        for (const char* routine : {"getrf", "geqrf"}) {
          SolverTrial(routine, precision, 1500, 37, random).check();
          SolverTrial(routine, precision, 37, 1500, random).check();
        }
        SolverTrial("getri", precision, 530, 0, random).check();
        for (const char* routine : {"potri", "gelqf", "orgqr", "orglq", "ormqr", "ormlq", "gels"})
          check_lapack(routine, precision, 290, 281, random);
      });
}

TEST_P(Solver, PanelsInAQueueOfTheirOwnKeepTheOrderOfTheSteps) {
  sandbox.set_profile({{"pipeline", {{"compute_queues", 3}, {"direct", false}}}});
  sandbox.run_on_device({}, [&] {
    Random random(7);
    for (const std::string& routine : kFactorisations)
      SolverTrial(routine, precision, 250, 241, random).check();
  });
}

TEST_P(Solver, TheFirstZeroPivotIsReportedAndTheFactorsAreStillRight) {
  const Outcome outcome = sandbox.run(kDevice, [&] {
    Random random(4);
    for (const Index zero : {0, 7, 8, 50, 89}) {
      for (const std::string routine : {"getrf", "gesv", "geqrf"}) {
        SolverTrial trial(routine, precision, 90, 90, random);
        change(trial.matrix(),
               [&](Index, Index col, Exact value) { return col == zero || col == 89 ? 0 : value; });
        EXPECT_EQ(trial.call(), routine == "geqrf" ? 0 : zero + 1);
        if (routine != "gesv") trial.verify();
      }
    }
  });
  // A zero pivot is for the host to confirm. A QR has none.
  EXPECT_EQ(outcome.all_device_calls(), 5);
  EXPECT_EQ(outcome.all_host_calls(), 10);
  EXPECT_EQ(outcome.faults, 0);
}

TEST_P(Solver, OfEqualPivotsTheFirstIsTaken) {
  sandbox.run_on_device({}, [&] {
    Random random(5);
    SolverTrial trial("getrf", precision, 1100, 3, random);
    for (const Index row : {1090, 1030, 77, 300})
      trial.matrix().set(row, 0, row % 20 == 0 ? 4 : -4);
    trial.check();
    EXPECT_EQ(trial.pivot(0), 77);
  });
}

TEST_P(Solver, BadScalesRaiseNoAlarm) {
  const int most = is_double(precision) ? 960 : 90;
  sandbox.run_on_device({}, [&] {
    Random random(6);
    for (const std::string& routine : kFactorisations) {
      const std::array<std::function<int(Index, Index)>, 3> exponents{
          [&](Index, Index) { return most; }, [&](Index, Index) { return -most; },
          [&](Index row, Index col) {
            return static_cast<int>((row % 7 + col % 7 - 6) * most / 14);
          }};
      for (const auto& exponent : exponents) {
        SolverTrial trial(routine, precision, 75, 70, random);
        change(trial.matrix(), [&](Index row, Index col, Exact value) {
          return value * std::ldexp(1.0L, exponent(row, col));
        });
        trial.check();
      }
    }
  });
}

TEST_P(Solver, IndefiniteAndNonFiniteMatricesGoToTheHostWithoutAFault) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}, {"OFFBLAS_LOG", "calls"}}, [&] {
    Random random(7);
    for (const Index bad : {0, 1, 40, 79}) {
      SolverTrial trial("posv", precision, 80, 2, random);
      trial.matrix().set(bad, bad, bad == 0 ? -1 : 1e-7);
      EXPECT_EQ(trial.call(), bad + 1);
    }
    for (const char* routine : {"getrf", "geqrf"}) {
      SolverTrial trial(routine, precision, 50, 50, random);
      trial.matrix().set(20, 10, NAN);
      trial.call();
      EXPECT_THAT(
          Dense(trial.matrix()).values,
          testing::Contains(testing::Truly([](Exact value) { return std::isnan(value.real()); })));
    }
  });
  EXPECT_EQ(outcome.faults, 0);
  EXPECT_NE(outcome.device, "");
  EXPECT_EQ(count_of("not positive definite", outcome.err), 6);
}

TEST(Solvers, AnEarlyFailureOfCholeskyNeverWakesTheDevice) {
  const Outcome outcome = Sandbox().run(kDevice, [] {
    Random random(1);
    SolverTrial trial("potrf", Precision::f32, 520, 0, random);
    trial.matrix().set(30, 30, 1e-7);
    EXPECT_EQ(trial.call(), 31);
  });
  EXPECT_EQ(outcome.device, "");
}

TEST(Solvers, ARankOneUpdateByAnExtremePivotKeepsItsRange) {
  Sandbox().run(kDevice, [] {
    for (const double scale : {0x1p-900, 0x1p900}) {
      const std::array x{scale, 2 * scale};
      std::array<double, 4> a{};
      call_blas(
          {.is_cblas = false}, Precision::f64, "syr",
          {uplo_flag('L'), Index{2}, Scalar(1 / scale), x.data(), Index{1}, a.data(), Index{2}});
      EXPECT_EQ(a, (std::array{scale, 2 * scale, 0.0, 4 * scale}));
    }
  });
}

TEST(Solvers, GrowthThatOverflowsIsNoFault) {
  const Outcome outcome = Sandbox().run(kDevice, [] {
    Random random(1);
    SolverTrial trial("getrf", Precision::f32, 600, 600, random);
    trial.matrix().fill([](Index row, Index col) {
      return row == col || (col == 139 && row < col) ? 1 : row > col && row < 142 ? -1 : 0;
    });
    trial.call();
    EXPECT_FALSE(std::isfinite(trial.matrix().get(139, 139).real()));
  });
  EXPECT_NE(outcome.device, "");
  EXPECT_EQ(outcome.faults, 0);
}

TEST(Solvers, ADriverIsOneDeviceJobAndEachMatrixCrossesOnce) {
  constexpr Index n = 400;
  // Triangles travel as narrow rectangles, and the check adds a few lines.
  for (const auto& [routine, most] : {std::pair{"gesv", 4.2}, {"posv", 3.4}, {"getri", 2.2}}) {
    Sandbox sandbox;
    const Outcome outcome = sandbox.run(
        {{"OFFBLAS_MODE", "device"}, {"OFFBLAS_LOG", "calls"}, {"OFFBLAS_TRACE", "trace"}},
        [&, routine = routine] {
          Random random(1);
          SolverTrial(routine, Precision::f64, n, n, random).check([&] {
            sandbox.write("trace", "");
          });
        });
    EXPECT_EQ(count_of(std::string(" d") + routine, outcome.err), 1);
    EXPECT_EQ(outcome.all_host_calls(), 0);
    auto spans = traced_spans(sandbox);
    EXPECT_EQ(spans["call"].size(), 1) << routine;
    double bytes = 0;
    for (const char* direction : {"upload", "download"}) {
      for (const auto& span : spans[direction]) bytes += span["args"]["bytes"].get<double>();
    }
    EXPECT_THAT(bytes / sizeof(double) / (n * n),
                testing::AllOf(testing::Ge(most - 0.4), testing::Le(most)))
        << routine;
  }
}

TEST_P(Solver, AnIdentityOnTheRightIsNotUploadedUnlessOneElementDiffers) {
  constexpr Index n = 150;
  std::vector<double> uploaded;
  for (const Exact corner : {0.0, 1e-30, 0.5}) {
    sandbox.write("trace", "");
    sandbox.run_on_device({{"OFFBLAS_TRACE", "trace"}}, [&] {
      Random random(1);
      ComparedTrial trial("gesv", precision, n, n, random);
      for (Index i = 0; i < n * n; ++i) trial.set(true, i % n, i / n, i % (n + 1) == 0 ? 1 : 0);
      trial.set(true, 0, n - 1, corner);
      EXPECT_EQ(trial.check([&] { sandbox.write("trace", ""); }), 0);
    });
    auto spans = traced_spans(sandbox);
    uploaded.push_back(0);
    for (const auto& span : spans["upload"]) uploaded.back() += span["args"]["bytes"].get<double>();
  }
  EXPECT_EQ(uploaded[1], uploaded[2]);
  EXPECT_GT(uploaded[1] - uploaded[0], 0.9 * static_cast<double>(n * n * element_bytes(precision)));
}

TEST_P(Solver, RankDeficiencyAndZerosOnADiagonalGetTheHostsInfo) {
  const Outcome outcome = sandbox.run(kDevice, [&] {
    Random random(2);
    for (const std::string routine : {"gels", "potri", "trtrs", "trtrs", "trtrs", "trtrs"}) {
      ComparedTrial trial(routine, precision, 60, 50, random);
      for (Index row = 0; row < 60; ++row) trial.set(false, row, 30, 0);
      const Index info = trial.check();
      EXPECT_TRUE(info == 31 || routine == "trtrs");  // Its diagonal may be a unit one.
    }
  });
  EXPECT_EQ(outcome.faults, 0);
  EXPECT_GE(outcome.all_host_calls(), 3);
}

TEST_P(Solver, ReflectorsThatAreNotUnitaryAreTheHostsAndNoFault) {
  const Outcome outcome = sandbox.run(kDevice, [&] {
    Random random(3);
    for (const char* routine : {"orgqr", "ormqr"}) {
      ComparedTrial trial(routine, precision, 60, 50, random);
      trial.set(false, 59, 0, 30);
      EXPECT_EQ(trial.check(), 0);
    }
  });
  EXPECT_EQ(outcome.faults, 0);
  EXPECT_EQ(outcome.all_host_calls(), 2);
}

// The device may use half as much memory as the matrix takes.
void check_in_parts(Sandbox& sandbox, Precision precision, Index n) {
  const std::vector<std::string> routines{"getrf", "getrs", "gesv",  "potrf", "potrs", "posv",
                                          "geqrf", "gelqf", "orgqr", "orglq", "ormqr", "ormlq"};
  const Outcome outcome =
      sandbox.run({{"OFFBLAS_MODE", "device"},
                   {"OFFBLAS_LOG", "calls"},
                   {"OFFBLAS_DEVICE_MEMORY", std::to_string(n * n * element_bytes(precision) / 2)}},
                  [&] {
                    Random random(4);
                    for (const std::string& routine : routines)
                      EXPECT_EQ(ComparedTrial(routine, precision, n, n - 9, random).check(), 0);
                    for (const Index bad : {n / 5, n - 2}) {
                      ComparedTrial singular("getrf", precision, n, n, random),
                          indefinite("potrf", precision, n, n, random);
                      for (Index row = 0; row < n; ++row) singular.set(false, row, bad, 0);
                      indefinite.set(false, bad, bad, 1e-7);
                      EXPECT_EQ(singular.call(), bad + 1);
                      EXPECT_EQ(indefinite.call(), bad + 1);
                    }
                  });
  EXPECT_EQ(outcome.faults, 0);
  EXPECT_GE(count_of("device (it can run in parts", outcome.err), routines.size()) << outcome.err;
}

TEST_P(Solver, MatricesBeyondDeviceMemoryGoThroughItInParts) {
  // A GPU's own tiles would not fit in so little memory.
  const KernelParameters small{KernelForm::portable, 16, 16, 8, 4, 4, 0};
  if (tested_device()["type"] != "cpu") {
    sandbox.set_profile({{"precisions",
                          {{std::string(1, letter_of(precision)),
                            {{"kernels", nlohmann::json::array({fields_of(small)})}}}}}});
  }
  check_in_parts(sandbox, precision, 300);
}

TEST(Solvers, LargeMatricesGoThroughADevicesOwnKernelsInParts) {
  if (tested_device()["type"] == "cpu") GTEST_SKIP() << "needs a GPU";
  Sandbox sandbox;
  check_in_parts(sandbox, Precision::c128, 2000);
}

TEST(Solvers, ARoutineThatStaysOnTheHostOffloadsTheCallsInsideIt) {
  const Outcome outcome = Sandbox().shell(
      {{"OFFBLAS_MODE", "device"}, {"OFFBLAS_LOG", "calls"}, {"OFFBLAS_DEVICE_MEMORY", "64M"}},
      R"(cat > tall.c <<END
        #include <stdlib.h>
        void dgels_();
        int main(void) {
          int m = 400, n = 100, sides = 24000, size = 1 << 21, info;
          double *a = malloc(8 * m * n), *b = calloc(8 * sides, m), *work = malloc(8 * size);
          for (int i = 0; i < m * n; ++i) b[i % m] += a[i] = drand48();
          dgels_("N", &m, &n, &sides, a, &m, b, &m, work, &size, &info, 1L);
          for (int i = 0; i < n; ++i) info |= b[i] < 1 - 1e-9 || b[i] > 1 + 1e-9;
          return info;
        }
END
        cc tall.c -o tall -lopenblas && LD_PRELOAD=)" +
          library_path() + " ./tall");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, testing::ContainsRegex("dgels .*: host .the matrix does not fit"));
  EXPECT_EQ(outcome.device_calls.at("dgeqrf"), 1) << outcome.err;
}

TEST(Solvers, LeftToThemselvesSmallCallsStartNothing) {
  Sandbox sandbox;
  // On a crowded machine many threads are so slow that a start would pay.
  sandbox.environment["OPENBLAS_NUM_THREADS"] = "1";
  for (const std::string& report : {sandbox.path("report"), std::string()}) {
    const Outcome outcome = sandbox.run({{"OFFBLAS_REPORT", report}}, [&] {
      Random random(1);
      for (const char* routine : {"getrs", "gesv", "getri", "potrs", "posv", "geqrf"}) {
        for (const Index size : {5, 70, 240})
          SolverTrial(routine, Precision::f64, size, size, random).check();
      }
      EXPECT_TRUE(sandbox.workers().empty());
    });
    EXPECT_EQ(outcome.all_host_calls(), report.empty() ? 0 : 27);
  }
}

TEST(Solvers, QueriesEmptyAndInvalidCallsAreTheHosts) {
  const Outcome outcome = Sandbox().run(kDevice, [] {
    dup2(STDERR_FILENO, STDOUT_FILENO);  // The host's xerbla prints.
    std::array<double, 9> a{1, 2, 3, 4, 5, 6, 7, 8, 10};
    const std::array before = a;
    std::array<double, 3> tau{};
    double work = 0;
    int info = 77;
    const auto geqrf = [&](Index m, Index ld, Index size) {
      call_blas({.is_cblas = false}, Precision::f64, "geqrf",
                {m, Index{3}, a.data(), ld, tau.data(), &work, size, &info});
      return info;
    };
    EXPECT_EQ(geqrf(3, 3, -1), 0);
    EXPECT_GE(work, 3);
    EXPECT_EQ(geqrf(0, 3, 3), 0);
    EXPECT_EQ(geqrf(-1, 3, 3), -1);
    EXPECT_EQ(geqrf(3, 2, 3), -4);
    EXPECT_EQ(geqrf(3, 3, 2), -7);
    EXPECT_EQ(a, before);
  });
  EXPECT_EQ(outcome.all_device_calls(), 0);
  EXPECT_EQ(count_of("DGEQRF", outcome.err), 3);
}

}  // namespace
}  // namespace offblas::test
