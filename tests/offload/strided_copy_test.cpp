#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csetjmp>
#include <cstring>
#include <numeric>

#include "offload/dispatch/strided_copier.hpp"
#include "system/files.hpp"
#include "system/machine.hpp"
#include "tests/support/blas_call.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/simulated_time.hpp"

namespace offblas::test {
namespace {

MatrixView strided_column(Precision precision, void* first, Index length, Index stride) {
  return {{}, static_cast<std::byte*>(first), length, 1, stride, length, precision};
}

// Plays a program's copies to a CopySeries. Returns the time that they take.
struct PlayedCopies {
  Seconds play(Index calls, Seconds alone, Seconds spread, Seconds gap = 0) {
    Seconds all = 0;
    for (Index i = 0; i < calls; ++i) {
      const bool spreads = series.should_spread(time += gap);
      const Seconds taken = spreads ? spread : alone;
      series.note(time, time + taken, 4096, spreads);
      time += taken;
      all += taken;
      spread_calls += spreads ? 1 : 0;
    }
    time += 1;
    return all;
  }

  CopySeries series;
  Seconds time = 1;
  Index spread_calls = 0;
};

TEST(CopySeries, SpreadsALongSeriesAndTheFirstCopyOfTheNext) {
  PlayedCopies copies;
  EXPECT_LT(copies.play(8192, 50e-6, 8e-6), 8192 * 11e-6);
  EXPECT_EQ(copies.play(1, 50e-3, 8e-3), 8e-3);
  EXPECT_EQ(copies.play(1, 50e-3, 8e-3), 50e-3);
}

TEST(CopySeries, LeavesShortSeriesQuickCopiesAndThoseBetweenOtherWorkAlone) {
  PlayedCopies copies;
  copies.play(300, 50e-6, 8e-6);
  copies.play(100'000, 1e-6, 2e-6);
  copies.play(10'000, 50e-6, 8e-6, 200e-6);
  EXPECT_EQ(copies.spread_calls, 0);
}

TEST(CopySeries, LosesLittleWhereSpreadingIsSlower) {
  for (const Seconds spread : {25e-6, 100e-6, 4e-3}) {
    PlayedCopies copies;
    EXPECT_LT(copies.play(100'000, 20e-6, spread), 1.05 * 100'000 * 20e-6) << spread;
    EXPECT_GT(copies.spread_calls, 0);
  }
}

TEST(StridedCopy, IsSpreadOnlyIfLongStridedAndFreeOfOverlap) {
  std::vector<double> memory(40'000);
  const auto may = [&](Index length, Index from, Index from_stride, Index to, Index to_stride) {
    return may_spread(strided_column(Precision::f64, &memory[from], length, from_stride),
                      strided_column(Precision::f64, &memory[to], length, to_stride));
  };
  EXPECT_TRUE(may(1024, 0, 8, 8185, 1));
  EXPECT_TRUE(may(1024, 0, 1, 30'000, -8));
  EXPECT_FALSE(may(1024, 0, 8, 8184, 1));
  EXPECT_FALSE(may(1024, 0, 1, 9000, -8));
  EXPECT_FALSE(may(1023, 0, 8, 20'000, 1));
  EXPECT_FALSE(may(1024, 0, 7, 20'000, 1));
  EXPECT_FALSE(may(1024, 0, 8, 20'000, 0));
}

TEST(StridedCopy, ATeamCopiesEveryBitAndNothingElse) {
  Random random(1);
  SpreadCopy team(6);
  for (int trial = 0; trial < 300; ++trial) {
    const Precision precision = random.pick(kPrecisions);
    const Index length = random.between(1, 700), words = element_bytes(precision) / 4;
    std::vector<std::uint32_t> source(length * 9 * words), actual(source.size(), 7);
    std::iota(source.begin(), source.end(), 0x7f800001);  // Signalling NaN, at first.
    std::vector<std::uint32_t> wanted = actual;
    const auto column = [&](std::vector<std::uint32_t>& memory, Index stride) {
      return strided_column(precision, &memory[stride < 0 ? (1 - length) * stride * words : 0],
                            length, stride);
    };
    const Index from_stride = random.between(-9, 9),
                to_stride = random.pick(std::array{-9, -1, 1, 8});
    const MatrixView from = column(source, from_stride);
    for (Index i = 0; i < length; ++i)
      std::memcpy(column(wanted, to_stride).at(i, 0), from.at(i, 0), 4 * words);
    team.copy(from, column(actual, to_stride), static_cast<int>(random.between(2, 6)));
    ASSERT_EQ(actual, wanted);
  }
}

TEST(StridedCopy, NoThreadWritesAfterAJumpOutOfTheCall) {
  Sandbox().run({}, [] {
    static sigjmp_buf back;
    static std::vector<double> source(1 << 22, 1), target(1 << 19);
    static SpreadCopy team(4);
    const MatrixView from = strided_column(Precision::f64, source.data(), std::ssize(target), 8);
    const MatrixView to = strided_column(Precision::f64, target.data(), std::ssize(target), 1);
    team.copy(from, to, 4);
    std::signal(SIGALRM, [](int) { siglongjmp(back, 1); });
    for (static int jumps = 0; jumps < 20; ++jumps) {
      if (sigsetjmp(back, 1) == 0) {  // NOLINT(cert-err52-cpp): programs do.
        ualarm(1000 + 137 * jumps, 0);
        for (;;) team.copy(from, to, 4);
      }
      std::fill(target.rbegin(), target.rend(), 0);
      usleep(2000);
      ASSERT_EQ(std::ranges::count(target, 0), target.size());
    }
  });
}

// The bytes of memory that are allocated in the whole pages of a block.
Index allocated_bytes(std::byte* block, Index bytes) {
  const Index page = getpagesize();
  std::vector<unsigned char> pages(bytes / page);
  EXPECT_EQ(mincore(block - reinterpret_cast<std::uintptr_t>(block) % page, pages.size() * page,
                    pages.data()),
            0);
  return page * std::ranges::count_if(pages, [](unsigned char state) { return state & 1; });
}

TEST(PagesAhead, StayJustAheadOfATranspositionAndLeaveNoAdvice) {
  if (!std::filesystem::exists("/sys/kernel/mm/transparent_hugepage"))
    GTEST_SKIP() << "needs a kernel with transparent huge pages";
  if (is_sanitized()) GTEST_SKIP() << "needs the C library's own malloc";
  Sandbox().run({}, [] {
    constexpr Index n = 2500, kBytes = n * n * sizeof(double), kColumns = 1000;
    static PagesAhead ahead;
    const auto advised_mappings = [] {
      return count_of(" hg", read_file("/proc/self/smaps", 1 << 26).value());
    };
    // Tells `ahead` of copies that are never made, and returns whether it has acted on them.
    const auto announce = [](std::byte* block, Index source_stride) {
      static std::array<double, kColumns> source;
      bool has_acted = false;
      for (Index col = 0; col < kColumns; ++col) {
        if (!ahead.note(strided_column(Precision::f64, &source[col], n, source_stride),
                        strided_column(Precision::f64, block + col * n * sizeof(double), n, 1)))
          continue;
        ahead.begin(/*most_threads=*/2);
        has_acted = true;
      }
      return has_acted;
    };
    const auto advised_before = advised_mappings();
    auto* block = static_cast<std::byte*>(std::malloc(kBytes));
    EXPECT_FALSE(announce(block + 4096, n)) << "this is not the start of a block";
    EXPECT_FALSE(announce(block, 2 * n)) << "the series may be of a part of a wider matrix";
    EXPECT_TRUE(announce(block, n));
    const Index announced = kColumns * n * sizeof(double);
    EXPECT_TRUE(eventually([&] { return allocated_bytes(block, kBytes) > announced; }));
    EXPECT_LE(allocated_bytes(block, kBytes), announced + PagesAhead::kLeadBytes);
    EXPECT_EQ(advised_mappings(), advised_before + 1);
    std::free(block);
    block = static_cast<std::byte*>(std::malloc(10 * kBytes));
    EXPECT_FALSE(announce(block, n)) << "most of this block may never be used";
    EXPECT_EQ(advised_mappings(), advised_before);
    std::free(block);
  });
}

// By this clock a copy is slow when it is forwarded, and quick when it is spread.
struct TimedCopier {
  static inline std::atomic<Seconds> time = 1;
  static inline int host_threads = 1;

  // Returns how many of the copies were spread.
  int transpose() {
    constexpr Index kRows = 1024, kCols = 200;
    std::vector<float> source(kRows * kCols), target(source.size());
    std::iota(source.begin(), source.end(), 0);
    int spread = kCols;
    for (Index col = 0; col < kCols; ++col) {
      copier.copy(strided_column(Precision::f32, &source[col], kRows, kCols),
                  strided_column(Precision::f32, &target[col * kRows], kRows, 1), settings.mode,
                  host, [&] {
                    for (Index row = 0; row < kRows; ++row)
                      target[row + col * kRows] = source[col + row * kCols];
                    time += 1e-3;
                    --spread;
                  });
    }
    for (Index i = 0; i < kRows * kCols; ++i)
      EXPECT_EQ(target[i], source[i / kRows + i % kRows * kCols]);
    return spread;
  }

  Settings settings;
  HostKind host{"openblas", [] { return host_threads; }};
  StridedCopier copier{settings, [] { return time.load(); }};
};

TEST(StridedCopy, KeepsToTheThreadLimitsAndServesOneCallerAtATime) {
  if (usable_cores() < 2) GTEST_SKIP() << "needs two cores";
  Sandbox().run({}, [] {
    static TimedCopier timed;
    EXPECT_EQ(timed.transpose(), 0);
    TimedCopier::host_threads = 2;
    EXPECT_GT(timed.transpose(), 100);
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) caller = std::jthread([] { timed.transpose(); });
    callers.clear();
    timed.settings.copy_thread_limit = 1;
    EXPECT_EQ(timed.transpose(), 0);
    timed.settings.copy_thread_limit = 2;
    copy_thread_cap = 1;
    EXPECT_EQ(timed.transpose(), 0);
    copy_thread_cap = 2;
    timed.settings.mode = Mode::host;
    EXPECT_EQ(timed.transpose(), 0);
  });
}

// As NumPy does. The library must start its threads for that.
void transpose_through_library(const Interface& interface) {
  constexpr Index n = 2048;
  std::vector<double> source(n * n), target(n * n);
  std::iota(source.begin(), source.end(), 0);
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  call_blas(interface, Precision::f64, "copy",
            {n, source.data(), Index{1}, target.data(), Index{1}});
  const auto before = threads();
  for (Index col = 0; col < n; ++col)
    call_blas(interface, Precision::f64, "copy", {n, &source[col], n, &target[col * n], Index{-1}});
  EXPECT_GT(threads(), before);
  for (Index i = 0; i < n * n; ++i) ASSERT_EQ(target[i], source[i / n + (n - 1 - i % n) * n]);
}

TEST(StridedCopy, NeedsNoDeviceAndStartsAfreshInAForkedChild) {
  if (usable_cores() < 2) GTEST_SKIP() << "needs two cores";
  Environment variables = no_driver();
  variables.insert({{"OFFBLAS_THREADS", "2"}, {"OPENBLAS_NUM_THREADS", "1"}});
  Sandbox().run(variables, [] {
    // Each copy then seems slow, and the gap after it exactly as long.
    simulate_time_in_this_thread(1.0 / 512);
    transpose_through_library({.is_cblas = false});
    if (fork() == 0) {
      transpose_through_library({.is_cblas = true});
      _exit(testing::Test::HasFailure() ? 1 : 0);
    }
    int status = -1;
    wait(&status);
    EXPECT_EQ(status, 0);
  });
}

}  // namespace
}  // namespace offblas::test
