// What one program leaves in a shared worker for the next: data, scheduling and limits.

#include "offload/protocol/inheritance.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/syscall.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "system/machine.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/worker_client.hpp"

namespace offblas::test {
namespace {

using testing::HasSubstr;

constexpr double kSecret = 1234.5;

struct Inheritance : testing::Test {
  Inheritance() {
    sandbox.environment["OFFBLAS_MODE"] = "device";
    sandbox.environment["OFFBLAS_DEVICE"] = tested_device()["index"].dump();
  }

  Sandbox sandbox;
};

// Leaves the secret in both rings and in the pools, and the session in its call.
void multiply_secrets(DeviceSession& session) {
  constexpr Precision kPrecision = Precision::f64;
  constexpr Index n = 64;
  const auto& variants = session.state().profile.precisions[index_of(kPrecision)].kernels;
  ASSERT_EQ(session.try_variant({kPrecision, variants.front()}), "");
  std::vector<double> secrets(n * n, kSecret), means(n * n, 1.0 / n), product(n * n);
  const auto view = [](std::vector<double>& matrix) {
    return col_major(kPrecision, matrix.data(), n, n, n);
  };
  session.solve({1, 0, view(secrets), view(means), view(product)});
  EXPECT_EQ(product, secrets);
}

// Counts the pieces of 1 MiB that hold the secret, in the mappings of a process whose line in
// /proc/PID/maps holds `kind`.
Index secrets_in(int process, const std::string& kind) {
  const std::string folder = "/proc/" + std::to_string(process);
  const Descriptor memory(open((folder + "/mem").c_str(), O_RDONLY));
  std::istringstream maps(read_file(folder + "/maps", 1 << 24).value());
  std::vector<double> piece(1 << 17);
  const std::vector<double> run(8, kSecret);
  Index count = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find(kind) == std::string::npos) continue;
    const Index end = std::stol(line.substr(line.find('-') + 1), nullptr, 16);
    for (Index at = std::stol(line, nullptr, 16); at < end; at += std::ssize(piece) * 8) {
      const ssize_t bytes =
          pread(memory.get(), piece.data(), std::min(end - at, std::ssize(piece) * 8), at);
      count += bytes > 0 && memmem(piece.data(), bytes, run.data(), run.size() * 8) != nullptr;
    }
  }
  return count;
}

bool has_no_clients(const Board& board) {
  return std::ranges::all_of(board.clients(),
                             [](const Board::Client& client) { return client.process == 0; });
}

TEST_F(Inheritance, RingsAreZeroedHoweverTheirClientEnds) {
  sandbox.set_profile({{"pipeline", {{"ring_mib", 4}}}});
  sandbox.run({}, [] {
    for (const bool ends_in_call : {false, true}) {
      Forked([&] {
        DeviceSession* session = shared_session().release();  // It lasts as long as the process.
        multiply_secrets(*session);
        EXPECT_GE(secrets_in(getpid(), "memfd:offblas"), 2);
        if (!ends_in_call) session->release();
        _exit(HasFailure() ? 1 : 0);
      }).join();
      const auto board = own_worker_board();
      ASSERT_TRUE(eventually([&] { return has_no_clients(*board); }));
      const int spares = board->spare_rings;
      Forked([&] {
        const auto next = shared_session();
        EXPECT_EQ(own_worker_board()->spare_rings, spares - 1);
        EXPECT_EQ(secrets_in(getpid(), "memfd:offblas"), 0);
        next->release();
      }).join();
    }
  });
}

// PoCL's device memory is the worker's heap, from which it would serve the next client too.
TEST_F(Inheritance, DeviceMemoryIsZeroedWhenItsClientEnds) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer maps terabytes";
  sandbox.environment["OFFBLAS_DEVICE"] = "portable computing";
  sandbox.environment.merge(only_pocl());
  // Freed memory then stays in the heap.
  sandbox.environment["GLIBC_TUNABLES"] =
      "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=1000000000";
  for (const bool is_direct : {false, true}) {
    sandbox.set_profile({{"pipeline", {{"direct", is_direct}}}});
    sandbox.run({}, [&] {
      constexpr const char* kPrivateMemory = "rw-p 00000000 00:00";
      auto session = shared_session();
      multiply_secrets(*session);
      const int worker = sandbox.workers().at(0);
      if (secrets_in(worker, kPrivateMemory) == 0) {
        ASSERT_NE(geteuid(), 0) << "only other users may be denied the worker's memory";
        return;
      }
      const auto board = session->worker().board();
      session.reset();
      ASSERT_TRUE(eventually([&] { return has_no_clients(*board); }));
      EXPECT_EQ(secrets_in(worker, kPrivateMemory), 0);
    });
  }
}

// Some of a driver's functions count in 32 bits, so the pool has over 4 GiB where the device
// allows.
TEST_F(Inheritance, AHugePoolIsZeroedWithoutAFault) {
  constexpr Index kBytes = Index{9} << 29;
  sandbox.run({}, [&] {
    const auto session = shared_session();
    const DeviceLimits& limits = session->state().limits;
    const Index bytes = std::min({kBytes, limits.total / 2, limits.largest_allocation});
    session->pipeline().run(command::Reserve{{bytes}, limits.total});
    // Another pool leaves no room for the first, which is therefore released.
    session->pipeline().run(command::Reserve{{0, kAlignment}, kAlignment});
    session->pipeline().finish();
    expect_right_product(*session);
  });
}

TEST_F(Inheritance, AWorkerResetsWhatItMay) {
  sandbox.run_on_device({}, [&] {
    constexpr int kOfProcess = 1, kIdleIo = 3 << 13;
    const sched_param no_priority{};
    cpu_set_t usual, cores;
    ASSERT_EQ(sched_getaffinity(0, sizeof usual, &usual), 0);
    const std::string address = own_worker_address();
    Forked([&] {
      CPU_ZERO(&cores);
      CPU_SET(sched_getcpu(), &cores);
      sched_setaffinity(0, sizeof cores, &cores);
      sched_setscheduler(0, SCHED_BATCH, &no_priority);
      syscall(SYS_ioprio_set, kOfProcess, 0, kIdleIo);
      rlimit files{};
      getrlimit(RLIMIT_NOFILE, &files);
      files.rlim_cur = 64;
      setrlimit(RLIMIT_NOFILE, &files);
      EXPECT_EQ(own_worker_address(), address);
      one_gemm();
    }).join();
    const int worker = sandbox.workers().at(0);
    rlimit files{};
    prlimit(worker, RLIMIT_NOFILE, nullptr, &files);
    EXPECT_GT(files.rlim_cur, kReservedDescriptors);
    // The driver's threads too. The session's own is bound like its client, until it has ended.
    const auto is_reset = [&](const std::filesystem::path& task) {
      const int thread = std::stoi(task.filename());
      sched_getaffinity(thread, sizeof cores, &cores);
      return CPU_COUNT(&cores) >= CPU_COUNT(&usual) && sched_getscheduler(thread) == SCHED_OTHER &&
             syscall(SYS_ioprio_get, kOfProcess, thread) != kIdleIo;
    };
    EXPECT_TRUE(eventually([&] {
      const std::filesystem::directory_iterator tasks("/proc/" + std::to_string(worker) + "/task");
      return std::all_of(begin(tasks), end(tasks), is_reset);
    }));
  });
}

TEST_F(Inheritance, WhatAWorkerCannotResetChangesItsAddress) {
  sandbox.run({}, [] {
    std::set<std::string> addresses{"", own_worker_address()};
    const auto has_moved = [&] { return addresses.insert(own_worker_address()).second; };
    const auto limit = [](auto resource, rlim_t most) {
      const rlimit both{.rlim_cur = most, .rlim_max = most};
      return setrlimit(resource, &both) == 0;
    };
    EXPECT_TRUE(limit(RLIMIT_NOFILE, 500) && has_moved());
    EXPECT_TRUE(limit(RLIMIT_NPROC, 500) && has_moved());
    EXPECT_TRUE(limit(RLIMIT_STACK, 4 << 20) && has_moved());
    EXPECT_TRUE(nice(1) == 19 || has_moved());
    const sched_param no_priority{};
    EXPECT_TRUE(sched_setscheduler(0, SCHED_IDLE, &no_priority) != 0 || has_moved());
    EXPECT_TRUE(limit(RLIMIT_NOFILE, 100));
    EXPECT_EQ(own_worker_address(), "");
  });
}

TEST_F(Inheritance, AWorkerShortOfDescriptorsRefusesOnlyNewClients) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer's own checks need descriptors";
  // The limit below is under the number of descriptors that a GPU's driver polls, which ends it.
  sandbox.environment.merge(only_pocl());
  sandbox.run_on_device({}, [&] {
    one_gemm();
    const int worker = sandbox.workers().at(0);
    const auto limit_worker = [&](rlim_t descriptors) {
      rlimit files{};
      prlimit(worker, RLIMIT_NOFILE, nullptr, &files);
      files.rlim_cur = descriptors;
      ASSERT_EQ(prlimit(worker, RLIMIT_NOFILE, &files, nullptr), 0);
    };
    const Settings settings = settings_from_environment();
    auto greeted = shared_connection();
    ASSERT_TRUE(greeted->launch().options.is_shared());

    limit_worker(kReservedDescriptors);
    EXPECT_FALSE(shared_connection()->launch().options.is_shared());
    EXPECT_NE(own_worker_board(), nullptr) << "`offblas stop` must still reach it";

    // None is left for the rings of a client that has been greeted. With a lower limit the listener
    // could not poll its two clients.
    limit_worker(6);
    EXPECT_THAT([&] { open_session(std::move(greeted), settings, 1); },
                testing::ThrowsMessage<DeviceFault>(HasSubstr("Too many open files")));

    limit_worker(2 * kReservedDescriptors);
    one_gemm();
    EXPECT_FALSE(has_ended(worker));
  });
}

}  // namespace
}  // namespace offblas::test
