#include <dlfcn.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "system/files.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

using namespace std::chrono_literals;

[[noreturn]] void call_for_ever() {
  for (;;) one_gemm();
}

int status_of(pid_t child, int options = 0) {
  int status = -1;
  waitpid(child, &status, options);
  return status;
}

struct Guest : testing::Test {
  // Forks a process, in a group of its own, that is making calls by the time this returns.
  pid_t start_busy_program(const std::function<void()>& go_on = call_for_ever) {
    const pid_t child = fork();
    if (child == 0) {
      setpgid(0, 0);
      one_gemm();
      sandbox.write("started", "yes");
      go_on();
      std::exit(HasFailure() ? 1 : 0);
    }
    while (sandbox.read("started").empty()) std::this_thread::sleep_for(1ms);
    return child;
  }

  void with_each_worker(const std::function<void()>& body) {
    for (const char* kind : {"private", "shared"}) {
      sandbox.write("started", "");
      sandbox.environment["OFFBLAS_WORKER"] = kind;
      sandbox.run(on_device, body);
    }
  }

  // A private worker has ended, or a shared one has let go of the program.
  void expect_no_session() {
    if (sandbox.environment["OFFBLAS_WORKER"] == "private") return expect_no_worker();
    EXPECT_TRUE(eventually([&] {
      return std::ranges::all_of(sandbox.workers(), [](int worker) {
        const auto maps = read_file("/proc/" + std::to_string(worker) + "/maps", 1 << 24);
        return count_of("/memfd:offblas", maps.value_or("")) <= 2;  // The board, and spare rings.
      });
    }));
  }

  void expect_no_worker() {
    EXPECT_TRUE(eventually([&] { return sandbox.workers().empty(); }));
  }

  Sandbox sandbox;
  const Environment on_device{{"OFFBLAS_MODE", "device"}};
};

TEST_F(Guest, ForkWhileAnotherThreadIsInACall) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the child would inherit the lock of the sanitizer's allocator";
#endif
  const Outcome outcome = sandbox.run_on_device({}, [] {
    one_gemm();
    // This thread checks nothing: a child could inherit the lock that GoogleTest takes for it.
    const std::jthread caller([](const std::stop_token& stop) {
      Random random(1);
      const GemmTrial trial({.m = 60, .n = 60, .k = 60}, random);
      while (!stop.stop_requested()) trial.call();
    });
    for (int i = 0; i < 8; ++i) {
      const pid_t child = fork();
      if (child == 0) {
        alarm(60);
        one_gemm();
        std::exit(HasFailure() ? 1 : 0);
      }
      EXPECT_EQ(status_of(child), 0);
    }
  });
  EXPECT_EQ(outcome.report_lines, 9);
}

TEST_F(Guest, ExecEndsTheSession) {
  with_each_worker([&] {
    const pid_t child = start_busy_program([] { execlp("sleep", "sleep", "60", nullptr); });
    expect_no_session();
    kill(child, SIGKILL);
  });
}

TEST_F(Guest, DlcloseAndCallsInExitHandlers) {
  const Outcome outcome = sandbox.run_on_device({}, [] {
    std::atexit(one_gemm);
    one_gemm();
    EXPECT_EQ(dlclose(offblas_library()), 0);
    EXPECT_EQ(dlopen(library_path().c_str(), RTLD_NOW), offblas_library());
  });
  EXPECT_EQ(outcome.all_device_calls(), 2);
}

TEST_F(Guest, ExitFromOneThreadWhileOthersAreInCalls) {
  sandbox.run_on_device({}, [] {
    Random random(1);
    // Never destroyed, like the threads that use them.
    for (int i = 0; i < 3; ++i) {
      const auto* trial = new GemmTrial({.m = 200, .n = 200, .k = 200}, random);
      trial->call();
      std::thread([trial] {
        for (;;) trial->call();
      }).detach();
    }
    std::thread([] { std::exit(0); }).join();
  });
  expect_no_session();
}

TEST_F(Guest, CtrlCEndsTheProgramAndThenItsSession) {
  with_each_worker([&] {
    std::signal(SIGINT, SIG_DFL);
    const pid_t child = start_busy_program();
    killpg(child, SIGINT);
    EXPECT_EQ(WTERMSIG(status_of(child)), SIGINT);
    expect_no_session();
  });
}

TEST_F(Guest, AHandledCtrlCAndALongCtrlZLoseNothing) {
  sandbox.set_profile({{"pipeline", {{"deadline_seconds", 2}}}});
  sandbox.run(on_device, one_gemm);
  sandbox.run_on_device({}, [&] {
    static volatile std::sig_atomic_t interrupted = 0;
    std::signal(SIGINT, [](int) { interrupted = 1; });
    const pid_t child = start_busy_program([] {
      while (interrupted == 0) one_gemm();
      one_gemm();
    });
    killpg(child, SIGSTOP);
    EXPECT_TRUE(WIFSTOPPED(status_of(child, WUNTRACED)));
    std::this_thread::sleep_for(3s);
    killpg(child, SIGCONT);
    killpg(child, SIGINT);
    EXPECT_EQ(status_of(child), 0);
  });
}

TEST_F(Guest, SignalsAndEnvironmentStayAsTheyWere) {
  sandbox.run_on_device({{"OFFBLAS_HOME", "/proc/read-only"}, {"HOME", "/proc"}}, [] {
    std::signal(SIGCHLD, SIG_IGN);
    const auto state = [] {
      std::string text;
      for (char** entry = environ; *entry != nullptr; ++entry) text += *entry;
      sigset_t mask;
      pthread_sigmask(SIG_BLOCK, nullptr, &mask);
      for (int number = 1; number < 32; ++number) {
        struct sigaction action {};
        sigaction(number, nullptr, &action);
        text += std::to_string(reinterpret_cast<std::uintptr_t>(action.sa_handler) +
                               sigismember(&mask, number));
      }
      return text;
    };
    const std::string before = state();
    one_gemm();
    EXPECT_EQ(state(), before);
  });
}

TEST_F(Guest, TightLimitsCostOnlyTheDevice) {
  if (is_sanitized())
    GTEST_SKIP() << "the sanitizer needs descriptors and address space of its own";
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS}) {
    // Under such a limit OpenBLAS spins for ever if it needs one more buffer, as it does when a
    // thread of its own takes the first. So it gets one thread, and its buffer beforehand.
    const Environment variables{{"OFFBLAS_MODE", "device"}, {"OPENBLAS_NUM_THREADS", "1"}};
    const Outcome outcome = sandbox.run(variables, [resource] {
      Random random(1);
      GemmTrial({.m = 200, .n = 200, .k = 200}, random).call(dlopen("libopenblas.so.0", RTLD_NOW));
      GemmTrial({.m = 20, .n = 20, .k = 20, .alpha = 0}, random).check();
      const rlim_t mapped =
          std::stoul(read_file("/proc/self/statm", 999).value()) * sysconf(_SC_PAGESIZE);
      const rlim_t most = resource == RLIMIT_NOFILE  ? 5
                          : resource == RLIMIT_FSIZE ? 9999
                                                     : mapped + (300 << 20);
      rlimit previous{};
      getrlimit(resource, &previous);
      const rlimit tight{most, previous.rlim_max};
      setrlimit(resource, &tight);
      GemmTrial({.m = 20, .n = 20, .k = 20}, random).check();
      setrlimit(resource, &previous);
    });
    EXPECT_EQ(outcome.faults, 1) << resource;
    EXPECT_EQ(outcome.all_host_calls(), 2);
  }
}

TEST_F(Guest, ASessionEndsEvenIfAForkKeepsItsSocket) {
  with_each_worker([&] {
    const pid_t child = start_busy_program([&] {
      // Unlike fork, _Fork runs no handlers, so the library cannot close the copy.
      if (_Fork() != 0) _exit(0);
      for (;;) pause();
    });
    EXPECT_EQ(status_of(child), 0);
    expect_no_session();
    killpg(child, SIGKILL);
  });
}

// Without a name, only those who may debug the program can reach either.
TEST_F(Guest, TheRingsAndAPrivateSocketHaveNoName) {
  sandbox.run_on_device({{"OFFBLAS_WORKER", "private"}}, [&] {
    one_gemm();
    std::istringstream maps(read_file("/proc/self/maps", 1 << 24).value());
    int shared = 0;
    for (std::string line; std::getline(maps, line);) {
      if (line.find(" rw-s ") == std::string::npos) continue;
      EXPECT_THAT(line, testing::EndsWith("/memfd:offblas (deleted)"));
      ++shared;
    }
    EXPECT_GE(shared, 3);
    const std::string worker = "/proc/" + std::to_string(sandbox.workers().at(0));
    EXPECT_THAT(std::filesystem::read_symlink(worker + "/fd/3").string(),
                testing::StartsWith("socket:"));
    if (geteuid() != 0) return;
    const pid_t stranger = fork();
    if (stranger == 0)
      _exit(setuid(65534) == 0 && open((worker + "/fd/4").c_str(), O_RDONLY) < 0 ? 0 : 1);
    EXPECT_EQ(status_of(stranger), 0);
  });
}

TEST_F(Guest, AnIdleWorkerGivesTheDeviceBack) {
  sandbox.set_profile({{"pipeline", {{"idle_seconds", 1}}}});
  const Outcome outcome = sandbox.run_on_device({}, [&] {
    one_gemm();
    expect_no_worker();
    one_gemm();
  });
  EXPECT_EQ(outcome.all_device_calls(), 2);
}

TEST_F(Guest, DescriptorsAndMemoryStayFlatOver100000Calls) {
  const Outcome outcome = sandbox.run_on_device({}, [&] {
    Random random(1);
    const GemmTrial trial({.m = 3, .n = 3, .k = 3}, random);
    const auto usage_after = [&](int calls) {
      for (int i = 0; i < calls; ++i) trial.call();
      std::vector<std::pair<long, long>> usage;
      for (const int id : {getpid(), sandbox.workers().at(0)}) {
        const std::string process = "/proc/" + std::to_string(id);
        const std::string status = read_file(process + "/status", 9999).value();
        usage.emplace_back(std::distance(std::filesystem::directory_iterator(process + "/fd"), {}),
                           std::stol(status.substr(status.find("RssAnon:") + 8)));
      }
      return usage;
    };
    const auto before = usage_after(2000);
    const auto after = usage_after(100'000);
    for (const int i : {0, 1}) {
      EXPECT_EQ(after[i].first, before[i].first);
      if (is_sanitized()) continue;  // It holds freed memory back.
      EXPECT_LT(after[i].second - before[i].second, 1024) << "KiB";
    }
  });
  EXPECT_EQ(outcome.all_device_calls(), 102'000);
}

}  // namespace
}  // namespace offblas::test
