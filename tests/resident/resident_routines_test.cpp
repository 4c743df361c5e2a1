// Every routine that can read a resident matrix gives the right result with it.

#include <nlohmann/json.hpp>

#include "tests/support/compared_trial.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/resident.hpp"
#include "tests/support/trial.hpp"

namespace offblas::test {
namespace {

TEST_EACH_PRECISION(ResidentRoutines);

// The order of a square matrix of a little more than 1 MiB.
Index resident_order(Precision precision, Random& random) {
  return std::lround(std::sqrt((1 << 20) / element_bytes(precision))) + random.between(1, 40);
}

// Makes trials until this many have been resident. Those whose matrix has absent pages between its
// lines cannot be, nor can those whose large side holds the vectors.
void expect_resident_trials(int wanted, const std::function<void()>& make_trial) {
  for (int attempt = 0; wanted > 0; ++attempt) {
    ASSERT_LT(attempt, 40);
    const int before = resident_calls();
    make_trial();
    wanted -= resident_calls() > before ? 1 : 0;
  }
}

void check_resident_blas(const std::string& routine, Precision precision, int trials,
                         Random& random, const std::function<std::array<Index, 3>()>& sizes) {
  SCOPED_TRACE(routine);
  expect_resident_trials(trials, [&] {
    Trial trial(routine, precision, sizes(), random);
    trial.rehearse(2);
    trial.check();
  });
}

TEST_P(ResidentRoutines, AFewVectorsAreRightInEverySpelling) {
  SKIP_UNLESS_WRITES_CAN_BE_WATCHED();
  sandbox.run_on_device({}, [&] {
    Random random(1);
    const auto order = [&] { return resident_order(precision, random); };
    for (const char* routine : {"gemv", is_complex(precision) ? "hemv" : "symv", "trmv", "trsv"})
      check_resident_blas(routine, precision, 4, random, [&] {
        return std::array{order(), order(), Index{1}};
      });
    for (const char* routine : {"gemm", is_complex(precision) ? "hemm" : "symm", "trmm", "trsm"}) {
      check_resident_blas(routine, precision, 3, random, [&] {
        const Index few = random.between(2, 11);
        return random.between(0, 1) == 0 ? std::array{order(), few, order()}
                                         : std::array{few, order(), order()};
      });
    }
  });
}

TEST_P(ResidentRoutines, SolvesWithFactorsAreRightInEverySpelling) {
  SKIP_UNLESS_WRITES_CAN_BE_WATCHED();
  use_library_with_lapacke(sandbox, precision);
  sandbox.run_on_device({}, [&] {
    Random random(1);
    const auto order = [&] { return resident_order(precision, random); };
    for (const char* routine : {"getrs", "potrs", "trtrs"}) {
      for (const Way way : {Way::fortran, Way::upper_case, Way::lapacke}) {
        const int before = resident_calls();
        ComparedTrial trial(routine, precision, order(), random.between(1, 3), random, way,
                            way == Way::lapacke);
        trial.rehearse(2);
        EXPECT_EQ(trial.check(), 0);
        EXPECT_EQ(resident_calls(), before + 1) << routine;
      }
    }
  });
}

// The smallest ring buffers make a long result come down in several tiles. Direct mode has none.
TEST_P(ResidentRoutines, NarrowMatricesAreRight) {
  SKIP_UNLESS_WRITES_CAN_BE_WATCHED();
  const bool is_direct = is_complex(precision) && tested_device()["type"] == "cpu";
  sandbox.set_profile(
      {{"pipeline",
        {{"ring_mib", 1}, {"transfer_kib", 256}, {"piece_kib", 64}, {"direct", is_direct}}}});
  sandbox.run_on_device({}, [&] {
    Random random(2);
    const Index length = (1 << 20) / element_bytes(precision) / 3 + 77;
    for (const std::array<Index, 3> sizes :
         {std::array<Index, 3>{length, 1, 3}, {2, length, 3}, {3, 2, length}})
      check_resident_blas("gemm", precision, 2, random, [&] { return sizes; });
  });
}

TEST(ResidentOperands, OrdinaryLevel3CallsAreRight) {
  SKIP_UNLESS_WRITES_CAN_BE_WATCHED();
  Sandbox().run_on_device({}, [] {
    Random random(3);
    std::vector<std::string> routines = level3_routines(Precision::c128);
    routines.emplace_back("gemm");
    for (const std::string& routine : routines)
      check_resident_blas(routine, Precision::c128, 1, random, [] {
        return std::array<Index, 3>{259, 261, 263};
      });
  });
}

TEST(ResidentOperands, OneCopyServesEveryTranspositionAndBlock) {
  SKIP_UNLESS_WRITES_CAN_BE_WATCHED();
  Sandbox().run_on_device({}, [] {
    Random random(4);
    std::vector<double> memory(std::size_t{600} * 500);
    const IntegerMatrix matrix(memory.data(), random, 600, 500);
    matrix.make_resident(random);
    const Index bytes = resident_device_bytes();
    for (int i = 0; i < 20; ++i) {
      const Index row = random.between(0, 150), col = random.between(0, 100);
      EXPECT_TRUE(
          matrix.block({row, row + random.between(400, 450)}, {col, col + random.between(350, 400)})
              .is_resident(random));
    }
    EXPECT_EQ(resident_device_bytes(), bytes);
  });
}

TEST(ResidentOperands, UnusualValuesGiveTheHostsAnswer) {
  SKIP_UNLESS_WRITES_CAN_BE_WATCHED();
  Sandbox sandbox;
  use_library_with_lapacke(sandbox, Precision::f64);
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [] {
    Random random(5);
    // LAPACKE refuses a NaN among the right-hand sides, also once the factors are resident.
    for (const char* routine : {"getrs", "potrs", "trtrs"}) {
      ComparedTrial trial(routine, Precision::f64, 370, 1, random, Way::lapacke);
      const int before = resident_calls();
      trial.rehearse(3);
      EXPECT_EQ(resident_calls(), before + 1);
      trial.set(/*is_second=*/true, 5, 0, NAN);
      EXPECT_LT(trial.call(), 0) << routine;
    }
    // trtrs reports a zero on the diagonal every time, unless it has drawn a unit diagonal.
    Index singular = 0;
    for (int attempt = 0; attempt < 20 && singular == 0; ++attempt) {
      ComparedTrial trial("trtrs", Precision::f64, 370, 1, random);
      trial.set(/*is_second=*/false, 200, 200, 0);
      singular = trial.call();
      for (int i = 0; i < 4; ++i) EXPECT_EQ(trial.call(), singular);
    }
    EXPECT_EQ(singular, 201);
  });
  EXPECT_EQ(outcome.faults, 0);
}

}  // namespace
}  // namespace offblas::test
