// Who shares a worker, and how long it lives.

#include <dlfcn.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <csignal>
#include <list>
#include <nlohmann/json.hpp>

#include "system/machine.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/worker_client.hpp"

namespace offblas::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr uid_t kOtherUser = 54321;

fs::path process_file(int process, const char* name) {
  return fs::path("/proc") / std::to_string(process) / name;
}

std::ptrdiff_t entries_in(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

struct SharedWorkers : testing::Test {
  SharedWorkers() {
    sandbox.keeps_workers = true;
    sandbox.environment["OFFBLAS_MODE"] = "device";
    sandbox.environment["OFFBLAS_DEVICE"] = tested_device()["index"].dump();
    // This also keeps `offblas stop` from the workers of other tests.
    sandbox.environment["OFFBLAS_HOME"] = sandbox.path("home");
  }

  // Runs a program that makes one call on the device.
  bool starts_a_worker(const Environment& variables = {}) {
    const std::vector<int> before = sandbox.workers();
    sandbox.run_on_device(variables, [&] {
      one_gemm();
      const auto is_new = [&](int id) { return std::ranges::count(before, id) == 0; };
      sandbox.write("verdict", std::ranges::any_of(sandbox.workers(), is_new) ? "new" : "");
    });
    return sandbox.read("verdict") == "new";
  }

  bool ends_soon() const {
    return eventually([&] { return sandbox.workers().empty(); });
  }

  Sandbox sandbox;
};

TEST_F(SharedWorkers, OneServesLaterProgramsUntilItHasBeenIdle) {
  EXPECT_TRUE(starts_a_worker());
  EXPECT_FALSE(starts_a_worker({{"UNRELATED", "1"}, {"OFFBLAS_DEVICE_MEMORY", "8M"}}));
  sandbox.kill_workers();
  sandbox.set_idle_seconds(2);
  EXPECT_TRUE(starts_a_worker());
  EXPECT_EQ(sandbox.workers().size(), 1);
  EXPECT_TRUE(ends_soon());
}

TEST_F(SharedWorkers, AnotherHomeOrDriverVariableMeansAnotherWorker) {
  EXPECT_TRUE(starts_a_worker());
  for (const Environment& other : {Environment{{"OFFBLAS_HOME", sandbox.path("elsewhere")}},
                                   Environment{{"ROCR_VISIBLE_DEVICES", "0"}}}) {
    EXPECT_TRUE(starts_a_worker(other));
    EXPECT_FALSE(starts_a_worker(other));
  }
  sandbox.run({}, [] {
    for (const char* name :
         {"CUDA_VISIBLE_DEVICES", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_LAYERS",
          "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK", "POCL_DEVICES", "LD_PRELOAD"}) {
      const std::string before = own_worker_address();
      setenv(name, "/other", 1);
      EXPECT_THAT(own_worker_address(), testing::AllOf(testing::Ne(before), testing::Ne("")))
          << name;
    }
  });
}

TEST_F(SharedWorkers, SoDoesAnotherNamespaceOrControlGroup) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "the sanitizer has a thread, and then a process cannot change its user namespace";
#endif
  if (sandbox.shell({}, "unshare -Urm true").status != 0) GTEST_SKIP() << "needs namespaces";
  sandbox.write("cgroup", "0::/another\n");
  sandbox.run({}, [&] {
    std::set<std::string> addresses{"", own_worker_address()};
    const auto has_moved = [&] { return addresses.insert(own_worker_address()).second; };
    const std::string map = "0 " + std::to_string(geteuid()) + " 1";
    ASSERT_EQ(unshare(CLONE_NEWUSER), 0);
    EXPECT_EQ(own_worker_address(), "") << "it cannot tell which user it is";
    ASSERT_TRUE(write_whole(Descriptor(open("/proc/self/uid_map", O_WRONLY)).get(), map));
    EXPECT_TRUE(has_moved());
    for (const int kind : {CLONE_NEWNS, CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWNET}) {
      ASSERT_EQ(unshare(kind), 0);
      EXPECT_TRUE(has_moved()) << kind;
    }
    ASSERT_EQ(mount(sandbox.path("cgroup").c_str(), "/proc/self/cgroup", "", MS_BIND, nullptr), 0);
    EXPECT_TRUE(has_moved());
    ASSERT_EQ(unshare(CLONE_NEWPID), 0);
    Forked([&] { EXPECT_TRUE(has_moved()); }).join();
  });
}

TEST_F(SharedWorkers, OnRequestOrAnyDoubtTheWorkerIsPrivate) {
  sandbox.write("drivers/none", "");
  for (const Environment& variables :
       {Environment{{"OFFBLAS_WORKER", "private"}}, Environment{{"OFFBLAS_REPRODUCIBLE", "1"}},
        Environment{{"MESA_FOLDER", "drivers"}}}) {
    EXPECT_TRUE(starts_a_worker(variables));
    EXPECT_TRUE(ends_soon());
  }
  sandbox.run({}, [] {
    const rlimit an_hour{3600, 3600};
    setrlimit(RLIMIT_CPU, &an_hour);
    EXPECT_EQ(own_worker_address(), "");
  });
}

TEST_F(SharedWorkers, AWorkerDoesNotAnswerAnotherUser) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can become another user";
  EXPECT_TRUE(starts_a_worker());
  sandbox.run({}, [] {
    const std::string address = own_worker_address();
    ASSERT_EQ(setuid(kOtherUser), 0);
    EXPECT_NE(own_worker_address(), address);
    const Descriptor socket = connect_to(address);
    ASSERT_TRUE(socket);
    send_message(socket.get(), kProtocol);
    ASSERT_TRUE(is_readable_within(socket.get(), 10'000));
    char answer = 0;
    EXPECT_LE(recv(socket.get(), &answer, 1, 0), 0);
  });
  EXPECT_FALSE(starts_a_worker());
}

TEST_F(SharedWorkers, AProgramTellsNothingToAnotherUserAtItsAddress) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can become another user";
  sandbox.run_on_device({}, [] {
    const std::string address = own_worker_address();
    Forked stranger([&] {
      ASSERT_EQ(setuid(kOtherUser), 0);
      const Descriptor listener = listen_at(address);
      raise(SIGSTOP);
      const Descriptor visitor(accept(listener.get(), nullptr, nullptr));
      char word = 0;
      EXPECT_EQ(recv(visitor.get(), &word, 1, 0), 0);
    });
    stranger.await_stop();
    one_gemm();
    kill(stranger.id(), SIGCONT);
    stranger.join();
  });
  EXPECT_TRUE(ends_soon());
}

TEST_F(SharedWorkers, InAJobItEndsWithItsLastClient) {
  for (const char* job : {"SLURM_JOB_ID", "PBS_JOBID", "PMIX_NAMESPACE"}) {
    sandbox.run_on_device({{job, "7"}}, [&] {
      one_gemm();
      const std::vector<int> workers = sandbox.workers();
      Forked(one_gemm).join();
      one_gemm();
      EXPECT_THAT(sandbox.workers(), ElementsAre(workers.at(0)));
    });
    EXPECT_TRUE(ends_soon()) << job;
  }
}

TEST_F(SharedWorkers, ItHoldsNothingOfTheProgramThatStartedIt) {
  sandbox.run_on_device({}, [&] {
    const Descriptor inheritable(open(sandbox.write("held", "").c_str(), O_RDONLY));
    one_gemm();
  });
  const int worker = sandbox.workers().at(0);
  EXPECT_EQ(fs::read_symlink(process_file(worker, "cwd")), "/");
  for (const auto& descriptor : fs::directory_iterator(process_file(worker, "fd"))) {
    std::error_code closed;
    EXPECT_EQ(count_of(sandbox.path(), fs::read_symlink(descriptor, closed)), 0);
  }
}

TEST_F(SharedWorkers, EightProgramsThatStartAtOnceGetOne) {
  const Outcome outcome = sandbox.run_on_device({}, [&] {
    std::list<Forked> programs;
    for (int i = 0; i < 8; ++i) {
      programs.emplace_back([] {
        raise(SIGSTOP);
        one_gemm();
        raise(SIGSTOP);
      });
    }
    for (int round = 0; round < 2; ++round) {
      for (const Forked& program : programs) program.await_stop();
      if (round == 1) {
        EXPECT_TRUE(eventually([&] { return sandbox.workers().size() == 1; }));
        EXPECT_EQ(own_worker_board()->clients().size(), 8);
      }
      for (const Forked& program : programs) kill(program.id(), SIGCONT);
    }
    for (Forked& program : programs) program.join();
  });
  EXPECT_EQ(outcome.all_device_calls(), 8);
}

TEST_F(SharedWorkers, AStaleSocketIsNoObstacle) {
  EXPECT_TRUE(starts_a_worker());
  sandbox.kill_workers();
  EXPECT_TRUE(starts_a_worker());
  EXPECT_FALSE(starts_a_worker());
  // This one keeps its address, and never answers.
  sandbox.freeze_worker();
  EXPECT_TRUE(starts_a_worker());
  EXPECT_EQ(sandbox.shell({}, cli_path() + " stop").status, 0);
  EXPECT_TRUE(ends_soon());
}

TEST_F(SharedWorkers, AfterAnUpgradeTheOldOneServesOnlyItsOwnClients) {
  const std::string built = build_folder() / "lib";
  const std::string install = "mkdir -p lib/offblas && cp --remove-destination " + built +
                              "/offblas/offblas-worker lib/offblas && cp --remove-destination " +
                              built + "/liboffblas.so lib";
  const Environment preload{{"LD_PRELOAD", sandbox.path("lib/liboffblas.so")}};
  const std::string matmul = build_folder() / "bench/matmul 64";
  ASSERT_EQ(sandbox.shell({}, install).status, 0);
  const Outcome outcome = sandbox.run({}, [&] {
    void* old_library = dlopen(sandbox.path("lib/liboffblas.so").c_str(), RTLD_NOW);
    Random random(1);
    GemmTrial({.m = 40, .n = 40, .k = 40}, random).check(old_library);
    ASSERT_EQ(std::system(install.c_str()), 0);
    set_variables(preload);
    for (int run = 0; run < 2; ++run) EXPECT_EQ(std::system((matmul + " >/dev/null").c_str()), 0);
    GemmTrial({.m = 40, .n = 40, .k = 40}, random).check(old_library);
  });
  EXPECT_EQ(outcome.all_device_calls(), 4);
  EXPECT_EQ(outcome.faults, 0);
  EXPECT_EQ(sandbox.workers().size(), 2);
  EXPECT_EQ(sandbox.shell({}, cli_path() + " stop").out, "Stopped 2 shared workers.\n");
}

TEST_F(SharedWorkers, AThousandClientsLeaveNothingBehind) {
  const Outcome outcome = sandbox.run_on_device({}, [&] {
    const auto serve = [&](int clients) {
      for (int i = 0; i < clients && !HasFailure(); ++i) Forked(one_gemm).join();
      const auto board = own_worker_board();
      EXPECT_TRUE(eventually([&] {
        return std::ranges::all_of(board->clients(), [](const Board::Client& client) {
          return client.process == 0 && client.device_bytes == 0;
        });
      }));
    };
    serve(100);
    const int worker = sandbox.workers().at(0);
    const auto resident_bytes = [&] {
      Index pages = 0;
      std::istringstream(read_file(process_file(worker, "statm"), 1000).value()) >> pages >> pages;
      return pages * sysconf(_SC_PAGESIZE) - own_worker_board()->pinned_bytes;
    };
    const Index bytes = resident_bytes(), pinned = own_worker_board()->pinned_bytes;
    const std::ptrdiff_t descriptors = entries_in(process_file(worker, "fd"));
    const std::ptrdiff_t threads = entries_in(process_file(worker, "task"));
    serve(900);
    // A client that comes before the last one's rings are back gets a set of its own.
    EXPECT_LE(entries_in(process_file(worker, "fd")), descriptors + 2);
    EXPECT_LE(own_worker_board()->pinned_bytes, 3 * pinned);
    EXPECT_LE(entries_in(process_file(worker, "task")), threads + 1);
    EXPECT_TRUE(resident_bytes() < bytes + (4 << 20) || is_sanitized()) << resident_bytes() - bytes;
  });
  EXPECT_EQ(outcome.all_device_calls(), 1000);
}

TEST_F(SharedWorkers, TheCommandsShowAndStopThem) {
  sandbox.run_on_device({}, [&] {
    one_gemm();
    ASSERT_EQ(std::system((cli_path() + " devices --json >list").c_str()), 0);
    const json workers =
        json::parse(sandbox.read("list"))[std::stoul(std::getenv("OFFBLAS_DEVICE"))]["workers"];
    ASSERT_EQ(workers.size(), 1);
    EXPECT_THAT(sandbox.workers(), testing::Contains(workers[0]["pid"]));
    ASSERT_EQ(workers[0]["clients"].size(), 1);
    EXPECT_EQ(workers[0]["clients"][0]["pid"], getpid());
    EXPECT_GT(workers[0]["clients"][0]["device_bytes"], 0);

    ASSERT_EQ(std::system((cli_path() + " stop >said").c_str()), 0);
    EXPECT_EQ(sandbox.read("said"), "Stopped 1 shared worker.\n");
    EXPECT_TRUE(has_ended(workers[0]["pid"]));
    one_gemm();
  });
  EXPECT_THAT(sandbox.shell({}, cli_path() + " devices").out, HasSubstr("shared worker"));
  sandbox.shell({}, cli_path() + " stop");
  EXPECT_EQ(sandbox.shell({}, cli_path() + " stop").out, "No shared worker is running.\n");
}

}  // namespace
}  // namespace offblas::test
