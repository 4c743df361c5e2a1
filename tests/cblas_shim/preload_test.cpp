#include <gmock/gmock.h>

#include <sstream>

#include "tests/support/gemm_trial.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Preload : testing::Test {
  Outcome matmul(Environment variables, const std::string& arguments = "300 d 2") {
    variables["LD_PRELOAD"] = library_path();
    Outcome outcome =
        sandbox.shell(variables, (build_folder() / "bench/matmul ").string() + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("(right)"));
    return outcome;
  }

  void expect_quiet_fallback(Environment variables, const std::string& cause) {
    variables["OFFBLAS_DEVICE"] = "";
    // That makes it wait for the worker, however small the gain.
    variables["OFFBLAS_REPRODUCIBLE"] = variables["OPENBLAS_NUM_THREADS"] = "1";
    const Outcome automatic = matmul(variables, "1000 d 1");
    EXPECT_EQ(automatic.all_host_calls(), 1);
    EXPECT_EQ(automatic.err, "");
    variables["OFFBLAS_MODE"] = "device";
    const Outcome forced = matmul(variables);
    EXPECT_EQ(forced.all_host_calls(), 2);
    EXPECT_EQ(forced.faults, 0);
    EXPECT_EQ(count_of(cause, forced.err), 1) << forced.err;
  }

  Sandbox sandbox;
};

TEST_F(Preload, UnchangedProgramReachesTheDevice) {
  sandbox.set_idle_seconds(1);
  const Outcome outcome = matmul({{"OFFBLAS_MODE", "device"}}, "300 s 2");
  EXPECT_EQ(outcome.device_calls.at("sgemm"), 2);
  EXPECT_EQ(outcome.report_lines, 1);
  EXPECT_NE(outcome.device, "");
  EXPECT_TRUE(eventually([&] { return sandbox.workers().empty(); }));
}

TEST_F(Preload, ProgramsWithoutBlasNoticeNothing) {
  if (is_sanitized()) GTEST_SKIP() << "the sanitizer brings libraries of its own";
  const Outcome outcome =
      sandbox.shell({{"LD_PRELOAD", library_path()}, {"OFFBLAS_MODE", "bad"}},
                    "/bin/true && ls /proc/$$/task | wc -l; "
                    "grep -c -e OpenCL -e openblas -e stdc++ /proc/$$/maps; exit 7");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "1\n0\n");
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.report_lines, 0);
}

TEST_F(Preload, ExportsBlasNamesAndItsHooksAlone) {
  std::istringstream names(sandbox.shell({}, "nm -D --defined-only -j " + library_path()).out);
  int count = 0;
  for (std::string name; names >> name; ++count) {
    if (name == "__gmon_start__" || name == "__asan_default_options") continue;
    if (name == "hook_get_num_threads" || name == "hook_set_num_threads") continue;
    if (name.starts_with("offblas_")) {
      EXPECT_THAT(
          name,
          testing::MatchesRegex(
              "offblas_(constant_(begin|end)|switch_on|set_mode|report_line|[gs]et_num_threads)"));
      continue;
    }
    EXPECT_THAT(name,
                testing::MatchesRegex("(scipy_)?(cblas_[a-z0-9_]+|[isdczl][a-z0-9_]+_)|"
                                      "(LAPACKE_)?[sdcz](ge|sy|he|hs|tr|po|or|un|la)[a-z0-9_]+|["
                                      "SDCZ](GE|SY|HE|HS|TR|PO|OR|UN|LA)[A-Z0-9_]+"));
    EXPECT_THAT(name, Not(HasSubstr("xerbla")));
  }
  EXPECT_GE(count, 36);
}

TEST_F(Preload, WithoutADriver) { expect_quiet_fallback(no_driver(), "no OpenCL driver"); }

TEST_F(Preload, WithoutALoader) {
  sandbox.write("broken/libOpenCL.so.1", "");
  expect_quiet_fallback({{"LD_LIBRARY_PATH", sandbox.path("broken")}}, "no OpenCL loader");
}

TEST_F(Preload, FindsADriverThatIsNotRegistered) {
  // PoCL stands in for a vendor's driver on machines that have none. It finds its files from its
  // own.
  sandbox.shell({},
                "mkdir -p lib/drivers vendors; ln -s /usr/share; cd lib/drivers; ln -s "
                "/usr/lib/*/pocl; ln -s /usr/lib/*/libpocl.so.2 libamdocl64.so");
  const Outcome outcome = matmul({{"OFFBLAS_MODE", "device"},
                                  {"OCL_ICD_VENDORS", sandbox.path("vendors/")},
                                  {"OCL_ICD_FILENAMES", ""},
                                  {"LD_LIBRARY_PATH", sandbox.path("lib/drivers")}});
  EXPECT_EQ(outcome.all_device_calls(), 2) << outcome.err;
}

TEST_F(Preload, HostModeStartsNoWorker) {
  const Outcome outcome = matmul({{"OFFBLAS_MODE", " Host "}, {"OFFBLAS_LOG", "calls"}});
  EXPECT_EQ(outcome.device, "");
  EXPECT_EQ(count_of("dgemm 300x300x300: host (OFFBLAS_MODE is host)", outcome.err), 2);
}

TEST_F(Preload, UnusableSettingsWarnOnceAndLoseNothing) {
  for (const auto& [name, value] : Environment{{"OFFBLAS_DEVICE", "no such thing"},
                                               {"OFFBLAS_DEVICE_MEMORY", "100"},
                                               {"OFFBLAS_THREADS", "many"},
                                               {"OFFBLAS_REPORT", "/nonexistent/report"}}) {
    Environment variables{{"OFFBLAS_MODE", "device"}, {name, value}};
    EXPECT_EQ(count_of(name, matmul(variables).err), 1) << name;
    variables["OFFBLAS_LOG"] = "off";
    EXPECT_EQ(matmul(variables).err, "");
  }
}

TEST_F(Preload, WorksFromAMovedPrefixByARelativePath) {
  const Outcome outcome = sandbox.shell(
      {{"OFFBLAS_MODE", "device"}},
      "b=" + build_folder().string() +
          "; mkdir 'a prefix'; cp -r $b/bin $b/lib 'a prefix'; "
          "'a prefix/bin/offblas' run $b/bench/matmul 50 && cd 'a prefix' && "
          "LD_PRELOAD=lib/liboffblas.so $b/bench/matmul 50 && rm lib/offblas/offblas-worker && "
          "LD_PRELOAD=lib/liboffblas.so $b/bench/matmul 50");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.all_device_calls(), 2);
  EXPECT_EQ(outcome.all_host_calls(), 1);
  EXPECT_THAT(outcome.err, HasSubstr("offblas-worker: No such file"));
}

}  // namespace
}  // namespace offblas::test
