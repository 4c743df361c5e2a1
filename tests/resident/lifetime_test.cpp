// When a resident matrix is made and freed, and what a program keeps of its own freedom meanwhile.

#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/support/resident.hpp"
#include "tests/support/trial.hpp"
#include "tests/support/worker_client.hpp"

namespace offblas::test {
namespace {

struct ResidentLifetime : testing::Test {
  void SetUp() override { SKIP_UNLESS_WRITES_CAN_BE_WATCHED(); }

  IntegerMatrix fresh_matrix() { return {map_pages(IntegerMatrix::kBytes), random}; }

  Sandbox sandbox;
  Random random{1};
};

// Installs a seccomp filter that answers userfaultfd with `action`.
void filter_userfaultfd(std::uint32_t action) {
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, action),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{rules.size(), rules.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

TEST_F(ResidentLifetime, ACopyIsMadeAtTheThirdUseUnlessTurnedOff) {
  for (const auto& [name, value] : Environment{
           {"OFFBLAS_RESIDENT", "0"}, {"OFFBLAS_REPRODUCIBLE", "1"}, {"OFFBLAS_LOG", "warn"}}) {
    const bool is_on = name == "OFFBLAS_LOG";
    sandbox.run_on_device({{name, value}}, [&] {
      const IntegerMatrix matrix = fresh_matrix();
      for (int use = 1; use <= 4; ++use) EXPECT_EQ(matrix.is_resident(random), is_on && use >= 3);
      EXPECT_EQ(has_descriptor_of("userfaultfd"), is_on);
    });
  }
}

TEST_F(ResidentLifetime, ACopyAndItsWatchGoWhenTheirSourceChangesOrGoes) {
  sandbox.run_on_device({}, [&] {
    for (const bool is_unmapped : {false, true}) {
      const IntegerMatrix matrix = fresh_matrix();
      matrix.make_resident(random);
      EXPECT_GE(resident_device_bytes(), IntegerMatrix::kBytes);
      is_unmapped ? munmap(matrix.data, IntegerMatrix::kBytes) : ++matrix.at(3, 100);
      EXPECT_TRUE(eventually(
          [] { return resident_device_bytes() == 0 && !has_descriptor_of("userfaultfd"); }));
    }
  });
}

TEST_F(ResidentLifetime, AnUnusedCopyGoesAfterTheIdleTimeAlthoughOtherCallsGoOn) {
  sandbox.set_idle_seconds(1);
  sandbox.run_on_device({}, [&] {
    // If the kernels must first be compiled, the first watch may expire meanwhile.
    const IntegerMatrix matrix = fresh_matrix();
    ASSERT_TRUE(eventually([&] { return matrix.is_resident(random); }));
    EXPECT_TRUE(eventually([&] {
      Trial("gemm", Precision::f64, {4, 4, 4}, random).check();
      return !has_descriptor_of("userfaultfd") && resident_device_bytes() == 0;
    }));
  });
}

TEST_F(ResidentLifetime, ACopyCountsInTheBudgetUntilItsProgramEnds) {
  sandbox.run_on_device({}, [&] {
    Trial("gemm", Precision::f64, {4, 4, 4}, random).check();
    const auto board = own_worker_board();
    const auto bytes_of = [&](pid_t process) {
      Index bytes = 0;
      for (const Board::Client& client : board->clients())
        bytes += process == 0 || client.process == process ? client.device_bytes.load() : 0;
      return bytes;
    };
    Forked([&] {
      fresh_matrix().make_resident(random);
      EXPECT_GT(bytes_of(getpid()), IntegerMatrix::kBytes);
    }).join();
    EXPECT_TRUE(eventually([&] { return bytes_of(0) == bytes_of(getpid()); }));
  });
}

TEST_F(ResidentLifetime, CopiesGiveWayToEachOtherAndToTheProgramsOtherCalls) {
  sandbox.run_on_device({{"OFFBLAS_DEVICE_MEMORY", "8M"}}, [&] {
    std::vector<IntegerMatrix> matrices;
    for (int i = 0; i < 9; ++i) {
      matrices.emplace_back(fresh_matrix()).make_resident(random);
      EXPECT_LE(resident_device_bytes(), 8 << 20);
    }
    EXPECT_TRUE(matrices.back().is_resident(random));
    EXPECT_FALSE(matrices.front().is_resident(random));
    Trial("gemm", Precision::f64, {1100, 1100, 2}, random).check();
    EXPECT_EQ(resident_device_bytes(), 0);
    matrices.back().make_resident(random);
  });
}

TEST_F(ResidentLifetime, ACopyGivesWayToAnotherProgram) {
  sandbox.environment["POCL_MEMORY_LIMIT"] = "1";  // In GiB.
  sandbox.environment.merge(only_pocl());
  sandbox.run_on_device({}, [&] {
    const IntegerMatrix matrix = fresh_matrix();
    matrix.make_resident(random);
    const Channel& own = library_channel();
    const Index budget = own_worker_board()->memory_budget, share = budget / 4;
    const auto await_idle_clients = [board = own_worker_board()] {
      EXPECT_TRUE(eventually(
          [&] { return std::ranges::none_of(board->clients(), &Board::Client::is_in_call); }));
    };
    await_idle_clients();
    auto other = shared_session();
    other->pipeline().run(command::Reserve{{share, share, share, share}, budget});
    other->pipeline().finish();
    EXPECT_EQ(own.resident_bytes[0], 0);
    // On a busy machine, wiping the whole budget takes longer than a call would wait for it.
    other->pipeline().run(command::Reserve{{0, kAlignment}, kAlignment});
    other->pipeline().finish();
    other->release();
    await_idle_clients();
    EXPECT_FALSE(matrix.is_resident(random));
    matrix.make_resident(random);
  });
}

TEST_F(ResidentLifetime, ADeadWorkerCostsOnlyTime) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    const IntegerMatrix matrix = fresh_matrix();
    matrix.make_resident(random);
    sandbox.kill_workers();
    EXPECT_FALSE(matrix.is_resident(random));
    matrix.make_resident(random);
  });
  EXPECT_EQ(outcome.faults, 1);
}

// The matrix is only the middle of its mapping, which a watch on just its pages would split.
TEST_F(ResidentLifetime, TheProgramCanStillRemapTheMemory) {
  sandbox.run_on_device({}, [&] {
    constexpr Index kBytes = 4 << 20;
    std::byte* memory = map_pages(kBytes);
    IntegerMatrix matrix(memory + kBytes / 4, random);
    matrix.make_resident(random);
    void* moved = mremap(memory, kBytes, 16 * kBytes, MREMAP_MAYMOVE);
    ASSERT_NE(moved, MAP_FAILED);
    matrix.data = reinterpret_cast<double*>(static_cast<std::byte*>(moved) + kBytes / 4);
    matrix.at(3, 100) += 1;
    matrix.make_resident(random);
  });
}

TEST_F(ResidentLifetime, TheProgramCanStillGrowIntoItsReservationAndRemapBoth) {
  sandbox.run_on_device({}, [&] {
    constexpr Index kBytes = 4 << 20;
    auto* memory = static_cast<std::byte*>(
        mmap(nullptr, 3 * kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(memory, kBytes, PROT_READ | PROT_WRITE), 0);
    IntegerMatrix(memory, random).make_resident(random);
    ASSERT_EQ(mprotect(memory + kBytes, kBytes, PROT_READ | PROT_WRITE), 0);
    EXPECT_NE(mremap(memory, 2 * kBytes, 16 * kBytes, MREMAP_MAYMOVE), MAP_FAILED);
  });
}

TEST_F(ResidentLifetime, AGrowingBasisKeepsOnlyItsLatestCopy) {
  sandbox.run_on_device({}, [&] {
    const IntegerMatrix basis(map_pages(2 * IntegerMatrix::kBytes), random, IntegerMatrix::kOrder,
                              2 * IntegerMatrix::kOrder);
    for (Index cols = IntegerMatrix::kOrder; cols < IntegerMatrix::kOrder + 4; ++cols)
      basis.block({0, basis.rows}, {0, cols}).make_resident(random);
    EXPECT_TRUE(eventually([] { return resident_device_bytes() < 2 * IntegerMatrix::kBytes; }));
  });
}

TEST_F(ResidentLifetime, ASeccompFilterCannotKillTheProgram) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer takes the trial's child for a forked process";
  for (const std::uint32_t action :
       std::array<std::uint32_t, 4>{SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_TRAP,
                                    SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW}) {
    const Outcome outcome =
        sandbox.run({{"OFFBLAS_MODE", "device"}, {"OFFBLAS_LOG", "calls"}}, [&] {
          filter_userfaultfd(action);
          const IntegerMatrix matrix = fresh_matrix();
          for (int use = 1; use <= 4; ++use)
            EXPECT_EQ(matrix.is_resident(random), action == SECCOMP_RET_ALLOW && use >= 3);
          EXPECT_EQ(waitpid(-1, nullptr, WNOHANG | __WALL), -1) << "a child is left";
        });
    EXPECT_EQ(count_of("not resident, since a seccomp filter", outcome.err),
              action == SECCOMP_RET_ALLOW ? 0 : 3);
  }
}

TEST_F(ResidentLifetime, DoctorSaysHowToAllowWatching) {
  sandbox.run(no_driver(), [&] {
    const std::string command = cli_path() + " doctor >findings 2>/dev/null; grep -q ";
    EXPECT_EQ(std::system((command + "'writes can be watched' findings").c_str()), 0);
    filter_userfaultfd(SECCOMP_RET_ERRNO | EPERM);
    EXPECT_EQ(std::system((command + "'To allow it, allow userfaultfd' findings").c_str()), 0);
  });
}

// This needs no kernel support.
TEST(VouchedMatrix, IsResidentWithoutAWatchUntilThePromiseEnds) {
  Sandbox().run_on_device({}, [] {
    Random random(1);
    filter_userfaultfd(SECCOMP_RET_ERRNO | EPERM);
    const IntegerMatrix matrix(
        map_pages(IntegerMatrix::kBytes, nullptr, MAP_SHARED | MAP_ANONYMOUS), random);
    for (int use = 0; use < 4; ++use) EXPECT_FALSE(matrix.is_resident(random));
    for (int round = 0; round < 2; ++round) {
      vouch_for(matrix.data, IntegerMatrix::kBytes);
      matrix.make_resident(random);
      stop_vouching_for(matrix.data, IntegerMatrix::kBytes);
      matrix.at(3, 100) += 1;
    }
    EXPECT_FALSE(matrix.is_resident(random));
    // A promise for a part of the matrix is not enough.
    vouch_for(matrix.data, IntegerMatrix::kBytes - 8);
    for (int use = 0; use < 4; ++use) EXPECT_FALSE(matrix.is_resident(random));
  });
}

}  // namespace
}  // namespace offblas::test
