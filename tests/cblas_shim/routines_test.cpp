#include <nlohmann/json.hpp>

#include "tests/support/other_blas.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/trial.hpp"

namespace offblas::test {
namespace {

using Names = std::vector<std::string>;

void check_random(const Names& routines, Precision precision, int count, Index largest,
                  unsigned seed) {
  Random random(seed);
  const auto size = [&] { return random.between(1, random.between(0, 4) == 0 ? 4 : largest); };
  for (const std::string& routine : routines) {
    for (int i = 0; i < count && !testing::Test::HasFailure(); ++i) {
      Trial(routine, precision, {size(), size(), size()}, random).check();
    }
  }
}

TEST_EACH_PRECISION(Routines);

TEST_P(Routines, Level3MatchesTheReference) {
  const Names routines = level3_routines(precision);
  const Outcome outcome =
      sandbox.run_on_device({}, [&] { check_random(routines, precision, 32, 170, 1); });
  for (const std::string& routine : routines)
    EXPECT_EQ(outcome.device_calls.at(letter_of(precision) + routine), 32);
}

TEST_P(Routines, VectorRoutinesMatchTheReference) {
  const Names routines = vector_routines(precision);
  const Outcome outcome =
      sandbox.run_on_device({}, [&] { check_random(routines, precision, 30, 200, 2); });
  for (const std::string& routine : routines)
    EXPECT_EQ(outcome.device_calls.at(letter_of(precision) + routine), 30);
}

TEST_P(Routines, InATinyDeviceMemory) {
  sandbox.run_on_device({{"OFFBLAS_DEVICE_MEMORY", "256K"}}, [&] {
    check_random(level3_routines(precision), precision, 6, 280, 3);
    check_random(vector_routines(precision), precision, 2, 600, 3);
  });
}

// These sizes also put whole pages of the other triangle out of reach.
TEST_P(Routines, AcrossSeveralSubblocks) {
  sandbox.run_on_device({}, [&] {
    Random random(4);
    for (const char* routine : {"syrk", "syr2k", "gemmt", "trmv", "trsv", "gemv"}) {
      Trial(routine, precision, {1300, 1100, 3}, random).check();
    }
    for (int i = 0; i < 2; ++i) {
      for (const char* routine : {"symm", "trmm", "trsm"})
        Trial(routine, precision, {i == 0 ? 1200 : 20, i == 0 ? 20 : 1200, 0}, random).check();
    }
  });
}

TEST_P(Routines, Level1NeverReachesADevice) {
  use_reference_blas(sandbox);
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}, {"OFFBLAS_LOG", "off"}}, [&] {
    check_random(supplied_routines(precision), precision, 30, 100'000, 2);
  });
  EXPECT_EQ(outcome.device, "");
}

// With no host BLAS at all, offblas supplies every routine as it does the parts of a failed call.
TEST_P(Routines, WithoutTheHostsOwnRoutines) {
  for (const char* library : {"libopenblas.so.0", "libblas.so.3", "libcblas.so.3",
                              "libopenblas64.so.0", "libblas64.so.3", "libcblas64.so.3"}) {
    sandbox.write(std::string("hidden/") + library, "");
  }
  // The loader reads its path when a process starts, so this test starts again.
  const std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
  if (std::getenv("OFFBLAS_SANDBOX") == nullptr) {
    const Outcome outcome = sandbox.shell(
        {{"LD_LIBRARY_PATH", sandbox.path("hidden")}},
        (build_folder() / "tests/offblas_tests --gtest_filter=Routines.").string() + name);
    EXPECT_EQ(outcome.status, 0) << outcome.out;
    return;
  }
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "host"}}, [&] {
    check_random(level3_routines(precision), precision, 12, 100, 5);
    check_random(vector_routines(precision), precision, 12, 100, 5);
    check_random(supplied_routines(precision), precision, 12, 100, 5);
  });
  EXPECT_EQ(count_of("found no host BLAS", outcome.err), 1);
}

TEST(Gemmt, IsNeverTakenFromALibraryThatNobodyHasChosen) {
  Sandbox sandbox;
  sandbox.write("broken.c", "void dgemmt_(void) {}");
  sandbox.write("main.c", R"(
    void dgemmt_();
    int main(void) {
      int n = 1;
      double one = 1, a = 2, b = 3, c = 1;
      dgemmt_("L", "N", "N", &n, &n, &one, &a, &n, &b, &n, &one, &c, &n, 1L, 1L, 1L);
      return c != 7;
    })");
  const Outcome outcome = sandbox.shell(
      {}, "cc -shared -fPIC broken.c -o libopenblas.so.0 && cc main.c " + library_path() +
              " && LD_LIBRARY_PATH=.:" + (build_folder() / "lib").string() + " ./a.out");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_P(Routines, SolveIsBackwardStableWhenIllConditioned) {
  sandbox.run_on_device({}, [&] {
    // Without a large diagonal, the condition number of a random triangle grows exponentially.
    const Index n = is_double(precision) ? 300 : 140;
    Random random(6);
    Matrix a(precision, n, n, false, 0, random);
    a.fill([&](Index row, Index col) {
      return row < col ? 0 : row == col ? Exact(0.8L) : a.get(row, col);
    });
    // A solution of modest size is the case in which multiplying by an inverse fails.
    const Dense triangle(a);
    const Dense modest(Matrix(precision, n, 9, false, 0, random));
    Matrix b(precision, n, 9, false, 0, random);
    b.fill([&](Index row, Index col) {
      Exact sum = 0;
      for (Index k = 0; k <= row; ++k) sum += triangle(row, k) * modest(k, col);
      return sum;
    });
    const Dense right_side(b);
    call_blas({}, precision, "trsm",
              {Layout{}, side_flag('L'), uplo_flag('L'), op_flag('N'), diag_flag('N'), n, 9,
               Scalar(1), a.data(), n, b.data(), n});
    const Dense solution(b);
    EXPECT_GT(std::abs(solution(n - 1, 0) - modest(n - 1, 0)), 1) << "not ill-conditioned enough";
    EXPECT_EQ(Reference(precision, n, 9).add(1, triangle, solution).mismatch(right_side), "");
  });
}

TEST_P(Routines, InfinityDoesNotCrossTheDiagonal) {
  sandbox.run_on_device({}, [&] {
    constexpr Index n = 200;
    constexpr Index infected = 150;
    Random random(7);
    for (const char* routine : {"trmm", "trsm"}) {
      Matrix a(precision, n, n, false, 0, random);
      a.fill([](Index, Index) { return Exact(0.001L); });
      Matrix b(precision, n, 2, false, 0, random);
      b.set(infected, 0, INFINITY);
      call_blas({}, precision, routine,
                {Layout{}, side_flag('L'), uplo_flag('L'), op_flag('N'), diag_flag('U'), n, 2,
                 Scalar(1), a.data(), n, b.data(), n});
      for (Index row = 0; row < n; ++row) {
        ASSERT_EQ(std::isfinite(std::abs(b.get(row, 0))), row < infected) << routine << row;
        ASSERT_TRUE(std::isfinite(std::abs(b.get(row, 1))));
      }
    }
  });
}

}  // namespace
}  // namespace offblas::test
