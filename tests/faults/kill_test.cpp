#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/support/compared_trial.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/schur_trial.hpp"
#include "tests/support/svd_trial.hpp"
#include "tests/support/trial.hpp"

namespace offblas::test {
namespace {

// The worker dies at the N-th transfer of a call. Use --gtest_repeat for more: each repetition has
// its own seed.
struct Kills : testing::Test {
  static constexpr Index kTransferBytes = 1024, kRingBytes = 1 << 20;

  Kills() {
    sandbox.set_profile({{"pipeline", {{"ring_mib", 1}, {"piece_kib", 1}, {"transfer_kib", 1}}}});
    sandbox.environment["OFFBLAS_MODE"] = "device";
    sandbox.use_fault_layer("armed 0 -");
  }

  // For the next call, once so many bytes at most have gone that way.
  std::function<void()> die_after(Index bytes, bool is_download) const {
    return [=, this] {
      sandbox.write("fired.armed",
                    (is_download ? "clEnqueueReadBuffer " : "clEnqueueWriteBuffer ") +
                        std::to_string(1 + bytes / kTransferBytes) + " abort");
    };
  }

  std::function<void()> die_at_launch(Index launch) const {
    return [=, this] {
      sandbox.write("fired.armed", "clEnqueueNDRangeKernel " + std::to_string(launch) + " abort");
    };
  }

  // The number of launches before a late stage differs between devices, but its kernel does not.
  std::function<void()> die_in_kernel(const std::string& name) const {
    return [=, this] { sandbox.write("fired.armed", name + " 0 abort"); };
  }

  static inline unsigned seed = 0;
  Sandbox sandbox;
  Random random{++seed};
};

TEST_F(Kills, AtRandomTransfersLoseNothing) {
  constexpr int kKills = 10;
  const Outcome outcome = sandbox.run({}, [&] {
    for (int kill = 0; kill < kKills; ++kill) {
      const std::string routine = random.pick(std::array{"gemm", "syr2k", "symm", "trmm", "trsm"});
      const Precision precision = random.pick(kPrecisions);
      const std::array<Index, 3> sizes{random.between(130, 200), random.between(130, 200), 70};
      Trial(routine, precision, {3, 3, 3}, random).check();  // Starts a worker.
      const Index bytes = random.between(0, 130 * 130 / 2) * element_bytes(precision);
      Trial(routine, precision, sizes, random, 1).check(die_after(bytes, kill % 3 != 0));
    }
  });
  EXPECT_EQ(outcome.faults, kKills);
}

// More than a ring has come down, so some of it must have been written.
TEST_F(Kills, WhileTheResultIsWrittenLeaveTheRestToTheHost) {
  const std::array routines{"gemm", "symm", "syrk", "syr2k", "trmm", "trmm", "trsm", "trsm"};
  const Outcome outcome = sandbox.run({}, [&] {
    for (const char* routine : routines) {
      Trial(routine, Precision::c128, {3, 3, 3}, random).check();
      Trial(routine, Precision::c128, {401, 399, 40}, random)
          .check(die_after(kRingBytes * 9 / 8, true));
    }
  });
  EXPECT_EQ(outcome.faults, routines.size());
  EXPECT_EQ(outcome.all_host_calls(), 0);
}

TEST_F(Kills, InLapackLoseNothing) {
  const Outcome outcome = sandbox.run({}, [&] {
    for (const std::string& routine : lapack_routines()) {
      for (const bool is_download : {false, true, true}) {
        const Precision precision = random.pick(kPrecisions);
        const Index m = random.between(130, 170), n = random.between(130, 170);
        check_lapack(routine, precision, 3, 3, random);
        // A driver may also die among the right-hand sides, which come last.
        const Index halves = routine.ends_with("sv") ? 3 : 1;
        const Index bytes = random.between(0, halves * 130 * 130 / 2) * element_bytes(precision);
        check_lapack(routine, precision, m, n, random, die_after(bytes, is_download));
      }
    }
  });
  EXPECT_EQ(outcome.faults, 3 * lapack_routines().size());
}

// The host's method cannot go on from the device's, so it needs the matrix as it was.
TEST_F(Kills, InEveryStageOfAnEigenproblemLoseNothing) {
  constexpr Index kOrder = 300, kBytes = kOrder * kOrder * 16;
  // The upload, the reduction, the merges, the way back, and twice the download.
  const std::array<std::function<void()>, 6> deaths{
      die_after(kBytes / 4, false),        die_at_launch(kOrder),
      die_after(kBytes * 3 / 2, false),    die_in_kernel("orient"),
      die_after(kRingBytes * 9 / 8, true), die_after(kRingBytes * 9 / 8, true)};
  const Outcome outcome = sandbox.run({}, [&] {
    for (std::size_t i = 0; i < deaths.size(); ++i) {
      EigenTrial("syevd", Precision::c128, 3, random).check();
      EigenTrial(i % 2 == 0 ? "syevd" : "syevr", Precision::c128, kOrder, random).check(deaths[i]);
    }
  });
  EXPECT_EQ(outcome.faults, deaths.size());
  EXPECT_EQ(outcome.all_host_calls(), deaths.size());
}

// Each part is finished by the host, and the later ones run there too while the device recovers.
TEST_F(Kills, InEveryStageOfANonsymmetricEigenproblemLoseNothing) {
  constexpr Index kOrder = 140, kBytes = kOrder * kOrder * 8;
  // The upload, the reduction and its download, a sweep, a later download, and the vectors.
  const std::array<std::function<void()>, 6> deaths{
      die_after(kBytes / 4, false),  die_in_kernel("lahr2_column"), die_after(kBytes / 2, true),
      die_in_kernel("chase_bulges"), die_after(kBytes * 3, true),   die_in_kernel("triangle")};
  const Outcome outcome = sandbox.run({}, [&] {
    for (const auto& death : deaths) {
      SchurTrial("geev", Precision::f64, 3, random).check();
      SchurTrial("geev", Precision::f64, kOrder, random).check(death);
    }
  });
  EXPECT_EQ(outcome.faults, deaths.size());
}

// These overwrite their inputs, so a death in the download needs the copy of those.
TEST_F(Kills, InEveryStageOfAnSvdLoseNothing) {
  constexpr Index kRows = 420, kCols = 200, kBytes = kRows * kCols * 16;
  // The upload, the QR, the reduction, the merges, and each of the two downloads.
  const std::array deaths{die_after(kBytes / 4, false),
                          die_at_launch(60),
                          die_at_launch(4 * kCols),
                          die_after(kBytes * 3 / 2, false),
                          die_after(kRingBytes * 9 / 8, true),
                          die_after(kBytes * 5 / 4, true)};
  const Outcome outcome = sandbox.run({}, [&] {
    const auto start_worker = [&] { SvdTrial("S", Precision::c128, 3, 3, random).check(); };
    for (const auto& death : deaths) {
      start_worker();
      SvdTrial("O", Precision::c128, kRows, kCols, random).check(death);
    }
    start_worker();
    SvdTrial least_squares("", Precision::c128, kRows, 50, random);
    least_squares.sides = random_matrix(kRows, kCols, Precision::c128, random);
    least_squares.check(deaths[4]);
    // The factor has come down, and so have some of the vectors.
    start_worker();
    EigenTrial("sygvd", Precision::c128, 260, random).check(deaths[5]);
  });
  EXPECT_EQ(outcome.faults, deaths.size() + 2);
  EXPECT_EQ(outcome.all_host_calls(), deaths.size() + 2);
}

}  // namespace
}  // namespace offblas::test
