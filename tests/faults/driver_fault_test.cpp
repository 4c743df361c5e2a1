#include <gmock/gmock.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>
#include <set>

#include "offload/transport/worker_connection.hpp"
#include "tests/faults/layer/opencl_calls.hpp"
#include "tests/support/faulty_driver.hpp"
#include "tests/support/solver_trial.hpp"
#include "tests/support/trial.hpp"

namespace offblas::test {
namespace {

using testing::HasSubstr;

#define NAME_OF(name) #name,
const std::vector<std::string> kCalls{OPENCL_CALLS(NAME_OF)};
// A plain call through the rings makes none of these.
const std::set<std::string> kUnusualCalls{"clReleaseCommandQueue",
                                          "clReleaseContext",
                                          "clReleaseKernel",
                                          "clRetainCommandQueue",
                                          "clEnqueueUnmapMemObject",
                                          "clGetEventProfilingInfo",
                                          "clEnqueueBarrierWithWaitList",
                                          "clEnqueueCopyBuffer",
                                          "clGetMemObjectInfo",
                                          "clFinish"};
const std::vector<std::string> kFamilies{"gemm",  "gemm_batch_strided",
                                         "gemmt", "symm",
                                         "syrk",  "syr2k",
                                         "trmm",  "trsm",
                                         "gemv",  "ger",
                                         "symv",  "syr",
                                         "syr2",  "trmv",
                                         "trsv"};

// One run meets each fault in one family. With --gtest_repeat=15, each meets them all.
const std::string& family_for(std::size_t fault, std::size_t repetition) {
  return kFamilies[(fault + repetition) % kFamilies.size()];
}

void one_call(const std::string& routine, unsigned seed = 1, Index size = 150) {
  Random random(seed);
  Trial(routine, Precision::f64, {size, size, 40}, random).check();
}

struct DriverFault : testing::Test, FaultyDriver {
  void SetUp() override {
    run("clCreateContext 1 fail", [] { one_call("gemm"); });
    ASSERT_TRUE(fired()) << "these tests need PoCL";
    ASSERT_EQ(run("", [] { one_call("gemm"); }).all_device_calls(), 1) << "no sound worker starts";
  }

  void fail_each_call(const std::string& action, std::size_t repetition) {
    for (std::size_t i = 0; i < kCalls.size(); ++i) {
      const std::string& call = kCalls[i];
      // The first call, and then later ones, into the middle of the pipeline.
      for (std::size_t n = 1; n < 1200 && !HasFailure(); n = 3 * n + 1) {
        if (call == "clCreateProgramWithSource" || call == "clGetProgramInfo") empty_cache();
        if (call == "clCreateProgramWithBinary") run("", [] { one_call("gemm"); });
        const std::string fault =
            testing::PrintToString(n).insert(0, call + " ").append(" " + action);
        const std::string& routine = family_for(i + n, repetition);
        SCOPED_TRACE(testing::Message() << fault << " in " << routine);
        const Outcome outcome = run(fault, [&] { one_call(routine); });
        EXPECT_EQ(outcome.all_device_calls() + outcome.all_host_calls(), 1);
        EXPECT_TRUE(fired() || n > 1 || kUnusualCalls.contains(call));
        if (!fired_in_time()) break;
        EXPECT_GT(outcome.faults, 0);
        EXPECT_THAT(outcome.err, HasSubstr("offblas: "));
        ++faults;
      }
    }
    EXPECT_GT(faults, std::ssize(kCalls));
  }

  int faults = 0;
};

TEST_F(DriverFault, TheLayerCoversEveryCallOfTheWorker) {
  std::string names;
  for (const std::string& call : kCalls) names.append(call).append("\n");
  const std::string worker = build_folder() / "lib/offblas/offblas-worker";
  std::istringstream imported(
      sandbox.shell({}, "nm -D -u " + worker + " | grep -oE '\\<cl[A-Z]\\w+'").out);
  for (std::string name; imported >> name;) EXPECT_THAT(names, HasSubstr(name + "\n"));
}

TEST_F(DriverFault, EachCallFails) {
  static std::size_t repetition = 0;
  fail_each_call("fail", repetition++);
}

TEST_F(DriverFault, EachCallAborts) {
  static std::size_t repetition = 0;
  fail_each_call("abort", repetition++);
}

// They only sleep, so they run side by side.
TEST_F(DriverFault, EachCallHangs) {
  static std::size_t repetition = 0;
  ++repetition;
  run("", [] { one_call("gemm"); });
  for (std::size_t i = 0; i < kCalls.size(); ++i) {
    if (fork() != 0) continue;
    {
      FaultyDriver own;
      own.sandbox.set_idle_seconds(1);
      own.sandbox.set_profile(
          {{"pipeline", {{"deadline_seconds", 1}, {"build_deadline_seconds", 8}}}});
      const Outcome outcome =
          own.run(kCalls[i] + " 1 hang", [&] { one_call(family_for(i, repetition)); });
      // With an empty cache, nothing is loaded.
      if (!kUnusualCalls.contains(kCalls[i]) && kCalls[i] != "clCreateProgramWithBinary") {
        EXPECT_TRUE(own.fired() && outcome.faults > 0) << kCalls[i];
      }
      EXPECT_TRUE(eventually([&] { return own.sandbox.workers().empty(); })) << kCalls[i];
    }
    std::exit(HasFailure() ? 1 : 0);
  }
  for (int status = 0; wait(&status) > 0;) EXPECT_EQ(status, 0);
}

// One program's build never ends, so the worker is sure to be compiling when another's is wanted.
TEST_F(DriverFault, AWorkerThatIsCompilingHasAChildBuildTheNextProgram) {
  for (const bool child_crashes : {false, true}) {
    empty_cache();
    sandbox.write("fired.options", "");
    const Outcome outcome = run("armed 0 -", [&] {
      // If PoCL's device is not the first, another worker lists the devices before this one starts.
      // That one must not take up the fault.
      Random random(1);
      Trial("gemm", Precision::c128, {50, 50, 40}, random).check();
      sandbox.write("fired.armed", "clBuildProgram 1 hang");
      const pid_t stuck = fork();
      if (stuck == 0) one_call("gemm"), _exit(1);
      ASSERT_TRUE(eventually([&] { return fired(); }));
      // The worker has taken up its own fault, so only its child reads this one.
      if (child_crashes) sandbox.write("fired.armed", "clBuildProgram 1 abort");
      Trial("gemm", Precision::f32, {50, 50, 40}, random).check();
      kill(stuck, SIGKILL);
      waitpid(stuck, nullptr, 0);
    });
    EXPECT_EQ(outcome.device_calls.at("sgemm"), 1);
    EXPECT_EQ(outcome.faults, 0);
    EXPECT_FALSE(std::filesystem::exists(sandbox.path("fired.armed")));
    // The child builds from source and the worker from the child's binary, or the worker alone
    // does.
    EXPECT_EQ(count_of("-DSTORED_BITS=32", sandbox.read("fired.options")), child_crashes ? 1 : 2);
  }
}

TEST_F(DriverFault, KernelsThatGoWrongAboveASizeAreCaught) {
  sandbox.set_profile({{"pipeline", {{"transfer_kib", 16}}}});
  for (const std::string& routine : kFamilies) {
    int caught = 0;
    for (const std::string kernel : {"pack", "multiply", "triangle", "solve"}) {
      if (kernel == "triangle" && !routine.starts_with("trm")) continue;
      if (kernel == "solve" && !routine.starts_with("trs")) continue;
      for (const char* action : {"zeros", "stale", "garbage"}) {
        SCOPED_TRACE(testing::Message() << kernel << " " << action << " in " << routine);
        const Outcome outcome =
            run((kernel + " 16000 ").append(action), [&] { one_call(routine); });
        EXPECT_EQ(outcome.faults, fired() ? 1 : 0);
        caught += count_of("a result failed its check", outcome.err);
      }
    }
    EXPECT_GE(caught, 3) << routine;
  }
}

TEST_F(DriverFault, KernelsThatAreWrongFromTheStartNeverServe) {
  static std::size_t repetition = 0;
  std::size_t turn = repetition++;
  for (const std::string kernel : {"pack", "multiply", "reduce", "triangle", "solve"}) {
    for (const char* action : {"zeros", "stale", "garbage"}) {
      empty_cache();
      const Outcome outcome =
          run((kernel + " 0 ").append(action), [&] { one_call(family_for(turn, 0)); });
      ++turn;
      EXPECT_EQ(outcome.all_device_calls(), 0);
      EXPECT_EQ(count_of("wrong answer in qualification", outcome.err), outcome.faults);
      EXPECT_GT(outcome.faults, 0);
    }
  }
  // The verdict is stored for this precision alone, until the doctor finds it mended.
  const Outcome later = run("", [] {
    one_call("gemm");
    Random random(1);
    Trial("gemm", Precision::f32, {9, 9, 9}, random).check();
  });
  EXPECT_THAT(later.err, HasSubstr("in an earlier run"));
  EXPECT_EQ(later.device_calls.at("dgemm"), 0);
  EXPECT_EQ(later.device_calls.at("sgemm"), 1);
  const Outcome sick = sandbox.shell({{"FAULT", "multiply 0 zeros"}}, cli_path() + " doctor");
  EXPECT_EQ(sick.status, 1);
  EXPECT_THAT(sick.out, HasSubstr("To mend it: update the driver"));
  const Outcome mended = sandbox.shell({}, cli_path() + " doctor");
  EXPECT_EQ(mended.status, 0) << mended.out;
  EXPECT_EQ(run("", [] { one_call("gemm"); }).all_device_calls(), 1);
}

TEST_F(DriverFault, FactorisationsThatGoWrongAreCaught) {
  const std::map<std::string, std::vector<std::string>> kernels{
      {"getrf", {"copy", "lu_leaf", "lu_apply", "laswp", "solve", "multiply"}},
      {"potrf", {"cholesky", "pack", "solve", "multiply"}},
      {"geqrf", {"qr_leaf", "qr_apply", "solve", "multiply"}},
      {"gesv", {"solve"}},
      {"posv", {"multiply"}},
      {"trtri", {"solve", "multiply"}}};
  for (const auto& entry : kernels) {
    const auto factorise = [&] {
      Random random(1);
      SolverTrial(entry.first, Precision::f64, 110, 110, random).check();
    };
    for (const std::string& kernel : entry.second) {
      for (const char* action : {"zeros", "stale", "garbage"}) {
        SCOPED_TRACE(testing::Message() << kernel << " " << action << " in " << entry.first);
        EXPECT_EQ(run((kernel + " 16000 ").append(action), factorise).faults, 1);
      }
    }
    for (const char* fault : {"clEnqueueNDRangeKernel 90 abort", "clEnqueueReadBuffer 12 fail"})
      EXPECT_EQ(run(fault, factorise).faults, 1) << fault << " in " << entry.first;
  }
}

// A kernel that does nothing or writes nonsense must never change what the caller gets.
TEST_F(DriverFault, PivotingThatGoesWrongIsCaught) {
  const std::map<std::string, std::vector<std::string>> kernels{
      {"sytrf", {"lasyf_first", "lasyf_second", "swap_trailing", "syconv"}},
      {"geqp3", {"pstrf_step", "swap_trailing"}},
      {"gecon", {"solve_block"}}};
  for (const auto& entry : kernels) {
    for (const std::string& kernel : entry.second) {
      for (const char* action : {"stale", "garbage"}) {
        SCOPED_TRACE(testing::Message() << kernel << " " << action << " in " << entry.first);
        // The size spares the small buffers of the kernels' qualification.
        const Outcome outcome = run((kernel + " 500000 ").append(action), [&] {
          Random random(1);
          PivotingTrial(entry.first, Precision::f64, 260, 260, random).check();
        });
        EXPECT_TRUE(fired());
        EXPECT_TRUE(outcome.faults > 0 || outcome.all_device_calls() == 0);
      }
    }
  }
}

// The fault begins after the factorisation, so that only the substitutions go wrong.
TEST_F(DriverFault, SubstitutionsThatGoWrongAreCaught) {
  for (const char* routine : {"getrs", "getri", "potrs"}) {
    for (const char* fault : {"solve 0 stale", "multiply 0 stale", "multiply 0 garbage"}) {
      const Outcome outcome = run("armed 0 -", [&] {
        Random random(1);
        SolverTrial(routine, Precision::f64, 110, 110, random).check([&] {
          sandbox.write("fired.armed", fault);
        });
      });
      EXPECT_EQ(count_of("a result failed its check", outcome.err), 1)
          << fault << " in " << routine << ": " << sandbox.read("report");
    }
  }
}

TEST_F(DriverFault, AWrongLapackProgramLeavesTheMultiplyInService) {
  for (const std::string kernel : {"copy", "laswp", "lu_leaf", "lu_apply", "cholesky", "qr_leaf",
                                   "qr_apply", "qr_tall_sums"}) {
    empty_cache();
    const Outcome outcome = run(kernel + " 0 stale", [] {
      Random random(1);
      for (const std::string& routine : kFactorisations)
        SolverTrial(routine, Precision::f64, 30, 30, random).check();
      one_call("gemm");
    });
    EXPECT_EQ(count_of("wrong answer in qualification", outcome.err), 1) << kernel;
    EXPECT_EQ(outcome.all_host_calls(), 3);
    EXPECT_EQ(outcome.device_calls.at("dgemm"), 1);
  }
}

TEST_F(DriverFault, SharedMemoryAndTracingFailSafelyToo) {
  sandbox.set_profile({{"pipeline", {{"direct", true}}}});
  sandbox.environment["OFFBLAS_TRACE"] = "trace";
  std::size_t turn = 0;
  for (const char* fault : {"clEnqueueMapBuffer 1 fail", "clEnqueueMapBuffer 3 abort",
                            "clEnqueueUnmapMemObject 1 fail", "clEnqueueUnmapMemObject 3 abort",
                            "clGetEventProfilingInfo 2 fail", "multiply 16000 garbage"}) {
    EXPECT_EQ(run(fault, [&] { one_call(kFamilies[turn + 2]); }).faults, 1) << fault;
    ++turn;
  }
}

TEST_F(DriverFault, AVariantThatKeepsFailingIsDisabled) {
  const Outcome outcome = run("multiply 100000 zeros", [] {
    for (unsigned i = 0; i < 7; ++i) one_call("gemm", i);
  });
  EXPECT_EQ(outcome.faults, 4);
  EXPECT_EQ(count_of("is disabled", outcome.err), 2);
  EXPECT_EQ(outcome.all_host_calls(), 7);
}

TEST_F(DriverFault, MemoryTakenByOthersMeansSmallerTiles) {
  for (const char* fault : {"memory 900000 -", "memory 900000 intel"}) {
    const Outcome outcome = run(fault, [] {
      for (unsigned i = 0; i < 6; ++i) one_call("gemm", 1, 700);
    });
    EXPECT_THAT(outcome.err, HasSubstr("smaller tiles"));
    EXPECT_EQ(count_of("disabl", outcome.err), 0);
    EXPECT_GE(outcome.all_device_calls(), 3);
  }
}

// The layer enforces them.
TEST_F(DriverFault, TheWorkerKeepsTheRulesOnMappingAndSynchronising) {
  for (const bool is_direct : {false, true}) {
    sandbox.set_profile({{"pipeline", {{"direct", is_direct}}}});
    sandbox.run_on_device({{"OFFBLAS_DEVICE_MEMORY", "2M"}}, [] {
      for (const std::string& routine : kFamilies) one_call(routine, 1, 330);
      Random random(1);
      for (const std::string& routine : kFactorisations)
        SolverTrial(routine, Precision::f32, 200, 200, random).check();
    });
  }
  const std::string builds = sandbox.read("fired.options");
  EXPECT_EQ(count_of("-cl-fp32-correctly-rounded-divide-sqrt\n", builds), count_of("\n", builds));
}

TEST_F(DriverFault, ADeviceThatIsFullAtFirstLosesNoVariant) {
  const Outcome outcome = run("memory 100 -", [] { one_call("gemm"); });
  EXPECT_THAT(outcome.err, HasSubstr("out of device memory"));
  EXPECT_THAT(outcome.err, HasSubstr("a fresh worker will be tried"));
  EXPECT_EQ(count_of("disabl", outcome.err), 0);
}

TEST_F(DriverFault, ADriverThatDiesOnLoadingHidesNoOther) {
  sandbox.write("bad.c",
                "#include <stdlib.h>\n__attribute__((constructor)) void die(void) { abort(); }");
  sandbox.write("vendors/bad.icd", sandbox.path("libbad.so"));
  ASSERT_EQ(
      sandbox
          .shell({},
                 "cc -shared -fPIC bad.c -o libbad.so && cp /etc/OpenCL/vendors/pocl.icd vendors")
          .status,
      0);
  sandbox.environment["OCL_ICD_VENDORS"] = sandbox.path("vendors/");
  const Outcome outcome = run("", [] { one_call("gemm"); });
  EXPECT_EQ(outcome.all_device_calls(), 1);
  EXPECT_EQ(count_of("libbad.so", outcome.err), 1);
  EXPECT_THAT(sandbox.shell({}, cli_path() + " doctor --json").out,
              HasSubstr("crashes or hangs on loading"));

  // The second try may come on a thread of ours, while the program changes its variables.
  run("", [&] {
    const Settings settings = settings_from_environment();
    auto first = std::make_unique<WorkerConnection>(private_launch(settings));
    clearenv();
    const auto second = start_worker(std::move(first));
    EXPECT_THAT(second->take_warning().value_or(""), HasSubstr("libbad.so"));
  });

  sandbox.write("vendors/new.icd", build_folder() / "tests/libicd2_driver.so");
  EXPECT_EQ(run("", [] { one_call("gemm"); }).all_device_calls(), 1);
  EXPECT_TRUE(fired());
}

TEST_F(DriverFault, AnUnregisteredDriverOfTheSecondIcdVersionGoesThroughTheLoader) {
  if (is_sanitized()) GTEST_SKIP() << "the search finds Intel's driver, which a sanitizer refuses";
  std::filesystem::create_symlink(build_folder() / "tests/libicd2_driver.so",
                                  sandbox.path("libamdocl64.so"));
  sandbox.environment["LD_LIBRARY_PATH"] = sandbox.path();
  // If the variable named a single driver, no other would be looked for.
  std::filesystem::create_directory(sandbox.path("vendors"));
  std::filesystem::copy("/etc/OpenCL/vendors/pocl.icd", sandbox.path("vendors"));
  sandbox.environment["OCL_ICD_VENDORS"] = sandbox.path("vendors/");
  const Outcome outcome = run("", [] { one_call("gemm"); });
  EXPECT_EQ(outcome.all_device_calls(), 1);
  EXPECT_EQ(outcome.err, "");
  EXPECT_TRUE(fired());
}

}  // namespace
}  // namespace offblas::test
