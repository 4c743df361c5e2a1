// MKL's own spellings and its LAPACKE call its kernels directly, and so need exports of their own.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/compared_trial.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/reduction_trial.hpp"
#include "tests/support/svd_trial.hpp"

namespace offblas::test {
namespace {

const std::array kWaysAndLayouts{
    std::pair{Way::lower_case, false},   std::pair{Way::upper_case, false},
    std::pair{Way::lapacke, false},      std::pair{Way::lapacke, true},
    std::pair{Way::lapacke_work, false}, std::pair{Way::lapacke_work, true}};

TEST_EACH_PRECISION(MklNames);

TEST_P(MklNames, EveryLapackRoutineReachesTheDeviceInEitherLayout) {
  use_library_with_lapacke(sandbox, precision);
  sandbox.run_on_device({}, [&] {
    Random random(1);
    for (const std::string& routine : lapack_routines()) {
      for (const auto& [way, row_major] : kWaysAndLayouts) {
        const Index most = random.pick(std::array{2, 30, 90});
        const Index m = random.between(1, most), n = random.between(1, most);
        EXPECT_EQ(ComparedTrial(routine, precision, m, n, random, way, row_major).check(), 0);
      }
    }
  });
}

TEST_P(MklNames, EigenvaluesAndSingularValuesReachTheDeviceInEitherLayout) {
  use_library_with_lapacke(sandbox, precision);
  sandbox.run_on_device({}, [&] {
    Random random(2);
    const auto size = [&] { return random.between(9, 40); };
    for (const auto& [way, row_major] : kWaysAndLayouts) {
      const Spelling spelling{way, row_major};
      for (const std::string& driver : kEigenDrivers) {
        EigenTrial trial(driver, precision, size(), random);
        trial.spelling = spelling;
        trial.range = driver == "syevx" ? 'V' : driver == "syevr" ? 'I' : 'A';
        trial.il = 3;
        trial.vl = -1.5;
        trial.check();
      }
      for (const char* jobs : {"A", "O", "NS", ""}) {
        SvdTrial trial(jobs, precision, size(), size(), random);
        trial.spelling = spelling;
        trial.rcond = 1e-4;
        trial.check();
      }
      for (const char* routine : {"sytrd", "gebrd"})
        check_reduction(routine, precision, size(), size(), random, spelling);
    }
  });
}

TEST(MklName, TheHostFinishesAProductWithTheReflectorsOfAReduction) {
  Sandbox sandbox;
  use_library_with_lapacke(sandbox, Precision::c128);
  sandbox.set_profile({{"pipeline", {{"ring_mib", 1}, {"piece_kib", 16}, {"transfer_kib", 16}}}});
  constexpr int kTrials = 8;
  sandbox.use_fault_layer("armed 0 -");
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    Random random(1);
    for (int trial = 0; trial < kTrials; ++trial) {
      const auto arm = [&](int call) {
        if (call == 1 + trial / 2 % 2) sandbox.write("fired.armed", "clEnqueueReadBuffer 85 abort");
      };
      check_reduction(trial < 6 ? "sytrd" : "gebrd", Precision::c128, 310, 310, random,
                      {Way::lapacke_work, trial % 2 == 0}, arm, 3);
    }
  });
  EXPECT_EQ(outcome.faults, kTrials);
}

TEST_P(MklNames, TheHostFinishesAPartlyWrittenResultInEitherLayout) {
  constexpr Index kRows = 400, kCols = 390, kTransferBytes = 16 << 10;
  use_library_with_lapacke(sandbox, precision);
  sandbox.set_profile({{"pipeline", {{"ring_mib", 1}, {"piece_kib", 16}, {"transfer_kib", 16}}}});
  sandbox.use_fault_layer("armed 0 -");
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    Random random(static_cast<unsigned>(precision));
    bool row_major = is_double(precision);
    for (const std::string& routine : lapack_routines()) {
      row_major = !row_major;
      ComparedTrial(routine, precision, 3, 3, random, Way::lapacke).check();  // Starts a worker.
      const bool is_triangle =
          routine == "potrf" || routine == "potri" || routine == "lauum" || routine == "trtri";
      const Index percent = is_triangle                                        ? 45
                            : routine.ends_with("sv") && is_complex(precision) ? 145
                                                                               : 90;
      const Index transfers =
          kRows * kCols * element_bytes(precision) * percent / 100 / kTransferBytes;
      ComparedTrial(routine, precision, kRows, kCols, random, Way::lapacke, row_major).check([&] {
        sandbox.write("fired.armed", fmt::format("clEnqueueReadBuffer {} abort", transfers));
      });
    }
  });
  EXPECT_EQ(outcome.faults, lapack_routines().size());
  EXPECT_LE(outcome.all_host_calls(), 4) << "the others had written some of their result";
}

TEST(MklName, LapackeStillRefusesNan) {
  Sandbox sandbox;
  use_library_with_lapacke(sandbox, Precision::f64);
  for (const char* memory : {"", "200K"}) {
    const Outcome outcome =
        sandbox.run({{"OFFBLAS_MODE", "device"}, {"OFFBLAS_DEVICE_MEMORY", memory}}, [] {
          Random random(3);
          // Those in the upper triangle of the reflectors are never read.
          for (const auto& [routine, is_second, info] : {std::tuple{"getrf", false, -4},
                                                         {"gesv", true, -7},
                                                         {"trtrs", true, -9},
                                                         {"orgqr", false, -5},
                                                         {"ormqr", false, -7}}) {
            ComparedTrial trial(routine, Precision::f64, 200, 190, random, Way::lapacke);
            trial.set(is_second, 1, 90, NAN);
            EXPECT_EQ(trial.call(), info) << routine;
          }
        });
    EXPECT_EQ(outcome.all_device_calls(), 0);
    EXPECT_EQ(outcome.faults, 0);
  }
}

TEST(MklName, AnAliasOfAFortranRoutineIsServedAndAnUnrelatedFunctionIsNot) {
  Sandbox sandbox;
  sandbox.write("mkl.c", R"(
    #include <dlfcn.h>
    typedef void* P;
    void dgemm_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, P m) {
      ((void (*)())dlsym(dlopen("libopenblas.so.0", RTLD_NOW), "dgemm_"))(a, b, c, d, e, f, g, h, i, j, k, l, m);
    }
    extern __typeof(dgemm_) dgemm __attribute__((alias("dgemm_"))), DGEMM __attribute__((alias("dgemm_")));
    double sgemm(int n, double x) { return n * x; }
    double twice(double x) { return sgemm(2, x); })");
  sandbox.write("main.c", R"(
    #include <stdio.h>
    void dgemm(), DGEMM();
    double sgemm(int, double), twice(double);
    int main(void) {
      int n = 2;
      double one = 1, a[] = {1, 2, 3, 4}, c[4] = {0};
      dgemm("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n);
      DGEMM("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n);
      printf("%g %g %g %g", c[0], c[3], sgemm(3, 1.5), twice(4));
    })");
  const Outcome outcome =
      sandbox.shell({{"OFFBLAS_MODE", "device"}},
                    "cc -shared -fPIC mkl.c -o libmkl.so -Wl,--no-as-needed -lopenblas && cc "
                    "main.c -o main ./libmkl.so && LD_PRELOAD=" +
                        library_path() + " ./main");
  EXPECT_EQ(outcome.out, "14 44 4.5 8") << outcome.err;
  EXPECT_EQ(outcome.all_device_calls(), 2);
  EXPECT_EQ(outcome.all_host_calls(), 0);
}

}  // namespace
}  // namespace offblas::test
