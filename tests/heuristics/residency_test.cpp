// The rules for resident matrices, played through on predicted times for an H100.

#include <gtest/gtest.h>

#include "heuristics/crossover.hpp"
#include "heuristics/residency_policy.hpp"
#include "offload/device_blas/device_session.hpp"
#include "tests/support/profiles.hpp"

namespace offblas::test {
namespace {

struct Residency : testing::Test {
  std::optional<ResidentGain> gain_of(const Problem& problem) const {
    return resident_gain(StreamedTask<>(problem), 0, problem.a, state, state);
  }

  // The time of 300 gemv calls over that on the host alone, if the matrix changes before every
  // `period`th call. The samples see the change if `is_rewritten`, and else only a watch does.
  double relative_time(int period, bool is_rewritten) const {
    constexpr int kCalls = 300;
    const ResidentGain gain = gain_of(gemv).value();
    const Seconds on_host = host_time(StreamedTask<>(gemv).work(), state.host).total;
    ReuseHistory history;
    bool is_watched = false, is_resident = false;
    Seconds total = kCalls * on_host;
    for (int call = 0; call < kCalls; ++call) {
      if (call % period == 0 && (is_rewritten || is_watched)) {
        history.restart();
        is_watched = is_resident = false;
      }
      history.count_use();
      if (is_resident) {
        history.count_resident_call();
        total -= gain.per_call;
        continue;
      }
      if (!is_watched && history.is_watch_due(gain, Mode::automatic, /*is_promised=*/false)) {
        history.note_watch(gain);
        is_watched = true;
        total += gain.watching;
      }
      is_resident = is_watched && history.is_upload_due(gain, Mode::automatic);
      total += is_resident ? gain.uploading : 0;
    }
    return total / (kCalls * on_host);
  }

  DeviceState device = stored_state(hopper(), {});
  State state = ready_state(device, host_speed({}, "openblas", 16), /*copy_threads=*/15);
  const Problem gemv = unbacked_gemm(Precision::f64, 14000, 1, 14000);
};

TEST_F(Residency, AnUnchangedMatrixGainsTenfold) { EXPECT_LT(relative_time(1000, true), 0.1); }

TEST_F(Residency, NoPeriodOfChangeCostsMoreThanFivePercent) {
  for (int period = 1; period <= 100; ++period) {
    for (const bool is_rewritten : {false, true})
      EXPECT_LT(relative_time(period, is_rewritten), 1.05) << period;
  }
}

TEST_F(Residency, AnUploadThatWasSlowerThanPredictedIsNotRepeated) {
  const ResidentGain gain = gain_of(gemv).value();
  ReuseHistory history;
  int uploads = 0;
  for (int round = 0; round < 10; ++round) {
    bool is_resident = false;
    history.count_use();
    history.note_watch(gain);
    for (int call = 0; call < 30; ++call) {
      history.count_use();
      if (is_resident) history.count_resident_call();
      is_resident = is_resident || history.is_upload_due(gain, Mode::automatic);
    }
    uploads += is_resident ? 1 : 0;
    history.restart(/*upload=*/is_resident ? 30 * gain.per_call : 0);
  }
  EXPECT_EQ(uploads, 1);
}

TEST_F(Residency, OnlyWhatWouldGainIsKept) {
  EXPECT_TRUE(gain_of(unbacked_gemm(Precision::f64, 40000, 110, 4000)));
  EXPECT_FALSE(gain_of(unbacked_gemm(Precision::f64, 750, 1, 750)));
  EXPECT_FALSE(gain_of(unbacked_gemm(Precision::f64, 100'000, 1, 100'000))) << "it does not fit";
  device.info.shares_host_memory = true;
  EXPECT_FALSE(gain_of(gemv));
}

}  // namespace
}  // namespace offblas::test
