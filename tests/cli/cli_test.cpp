#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cblas_shim/routine_list.hpp"
#include "system/text.hpp"
#include "tests/support/sandbox.hpp"
#include "tuning_db/database.hpp"

namespace offblas::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

struct Cli : testing::Test {
  Outcome offblas(const std::string& arguments, const Environment& variables = {}) {
    return sandbox.shell(variables, "exec " + cli_path() + " " + arguments);
  }

  Sandbox sandbox;
};

TEST_F(Cli, RunSummarisesEveryProcess) {
  const std::string matmul = build_folder() / "bench/matmul";
  const Outcome outcome =
      offblas("run -- sh -c '" + matmul + " 40 d 2; OFFBLAS_MODE=host " + matmul + " 40 d 3'",
              {{"OFFBLAS_MODE", "device"}, {"OFFBLAS_REPORT", ""}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, ContainsRegex("dgemm,[^0-9]* 2 +3"));
  EXPECT_THAT(outcome.err, HasSubstr(tested_device()["name"].get<std::string>()));
  EXPECT_EQ(count_of("offblas", outcome.out), 0);
}

TEST_F(Cli, RunPassesArgumentsAndStatusThrough) {
  EXPECT_EQ(offblas("run printf '%s|' -q -- --help '[a,b]' ''").out, "-q|--|--help|[a,b]||");
  EXPECT_EQ(offblas("run -- sh -c 'exit 42'").status, 42);
  EXPECT_EQ(offblas("run -- sh -c 'kill -TERM $$'").status, -SIGTERM);
  EXPECT_EQ(offblas("run -q true").err, "");
  const Outcome missing = offblas("run -- no-such-program");
  EXPECT_EQ(missing.status, 127);
  EXPECT_THAT(missing.err, HasSubstr("cannot run no-such-program"));
  EXPECT_EQ(offblas("run").status, 2);
  EXPECT_EQ(offblas("frobnicate").status, 2);
}

TEST_F(Cli, AProgramWithTheAddressSanitizerRuns) {
  if (is_sanitized()) GTEST_SKIP() << "it would have two runtimes";
  sandbox.write("main.c", R"(
    #ifdef OWN_OPTIONS
    const char* __asan_default_options(void) { return "detect_leaks=0"; }
    #endif
    double cblas_ddot(int, double*, int, double*, int);
    int main(void) { double x = 3; return (int)cblas_ddot(1, &x, 1, &x, 1); })");
  // Older runtimes cannot start under a recent kernel's address randomisation.
  const auto status_of = [&](const std::string& flags, const std::string& launcher) {
    return sandbox
        .shell({{"ASAN_OPTIONS", "detect_leaks=0"}}, "cc -fsanitize=address main.c -lopenblas " +
                                                         flags + " && setarch -R " + launcher +
                                                         " ./a.out")
        .status;
  };
  EXPECT_EQ(status_of("-DOWN_OPTIONS", cli_path() + " run"), 9);
  EXPECT_EQ(status_of("", "env LD_PRELOAD=" + library_path()), 9);
}

TEST_F(Cli, RunPassesSignalsOn) {
  for (const std::string name : {"TERM", "INT", "USR1"}) {
    sandbox.write("script",
                  "trap 'exit 9' $1; kill -$1 $PPID; for i in $(seq 100); do sleep 0.1; done");
    EXPECT_EQ(offblas("run sh script " + name).status, 9) << name;
  }
}

TEST_F(Cli, DevicesListsWhatThereIs) {
  EXPECT_THAT(offblas("devices").out, HasSubstr(tested_device()["name"].get<std::string>()));
  EXPECT_THAT(offblas("devices", no_driver()).out, HasSubstr("No OpenCL device"));
  EXPECT_EQ(offblas("devices --json", no_driver()).out, "[]\n");
}

TEST_F(Cli, ExplainGivesBothSidesAndTheirSource) {
  const Environment chosen{{"OFFBLAS_DEVICE", tested_device()["index"].dump()}};
  sandbox.set_profile(nlohmann::json::parse(
      R"({"link_gb_per_s": 1, "lane_gb_per_s": 9, "precisions": {"d": {"gflops_per_compute_unit": 9000}}})"));
  const auto all = nlohmann::json::parse(offblas("explain --json dgemm 1000 1000 100", chosen).out);
  EXPECT_EQ(all["decision"], "host");
  EXPECT_EQ(all["device"]["bytes_up"], 1.6e6);
  EXPECT_EQ(all["device"]["bytes_down"], 8e6);
  EXPECT_NEAR(all["device"]["copying_seconds"].get<double>(), 8.8e-3, 1e-9);
  EXPECT_EQ(all["profile"].back(), sandbox.path("data/offblas/test.json"));
  EXPECT_THAT(offblas("explain ZTRSM 4096 64 RLT", chosen).out,
              ContainsRegex("host .* ms.*device .* ms.*crossover"));
  EXPECT_THAT(offblas("explain dgesdd 3000 500", chosen).out,
              ContainsRegex("host .* ms.*device .* ms"));
  EXPECT_THAT(offblas("explain dsyevd 30 20").err, HasSubstr("its matrix is square"));
  EXPECT_THAT(offblas("explain dgemm 1 2").err, HasSubstr("expected N or MxNxK"));
  EXPECT_THAT(offblas("explain dgemm 9000", {{"OFFBLAS_MODE", "host"}}).out,
              HasSubstr("OFFBLAS_MODE is host"));
}

TEST_F(Cli, ExplainTakesEveryRoutineThatAReportCanList) {
  std::string script;
  for (const char* name : kRoutineNames) {
    // One precision of each, and another of the complex ones, keeps this quick.
    if (name[0] == 'd' || name[0] == 'c')
      script +=
          cli_path() + " explain --json --as nvidia-sm90 " + name + " 3000 | tr -d '\\n'; echo\n";
  }
  sandbox.write("all.sh", script);
  const Outcome outcome = sandbox.shell({}, "sh all.sh");
  EXPECT_EQ(outcome.err, "");
  std::map<std::string, nlohmann::json> answers;
  for (const std::string& line : split(outcome.out, '\n')) {
    const auto answer = nlohmann::json::parse(line);
    answers[answer["case"]] = answer;
  }
  EXPECT_EQ(std::ssize(answers), count_of("\n", script));
  EXPECT_EQ(answers["dgesv:3000"]["decision"], "device");
  EXPECT_GE(answers["dgesv:3000"]["device"]["bytes_up"], 2 * 8 * 3000 * 3000);
  EXPECT_EQ(answers["dger:3000"]["decision"], "host");
  for (const char* call : {"dgeev:3000", "cgees:3000", "dhseqr:3000"})
    EXPECT_EQ(answers[call]["decision"], "device") << call;
  EXPECT_THAT(answers["dggev:3000"]["reason"].get<std::string>(), HasSubstr("no device path"));
  EXPECT_THAT(offblas("explain dormqr 0").err, HasSubstr("dormqr needs sizes"));
  EXPECT_THAT(offblas("explain dormqr 9 9 99 LT").err, HasSubstr("refuses its argument 5"));
  for (const char* call : {"dgeev abc", "dormqr 3000 99999999 1", "dsyevx 1 VAL", "zhegvd 1"})
    EXPECT_EQ(offblas(std::string("explain --as amd ") + call).status, 1) << call;
  EXPECT_THAT(offblas("explain --as amd dormtr 1 5000").out, HasSubstr("nothing to multiply"));
  for (const char* call : {"dgemm:8192x8192x256:beta=1", "dgemm 512 count=9", "dtrsm 900 90 LUNU"})
    EXPECT_EQ(offblas(std::string("explain --as amd ") + call).err, "") << call;
  EXPECT_THAT(offblas("explain dgemmm 9").err, HasSubstr("\"dgemmm\""));
}

TEST_F(Cli, ExplainEstimatesForEveryShippedGpuWithoutADriver) {
  for (const DatabaseFile& file : database_files({})) {
    if (file.name == "generic" || file.name == "cpu") continue;
    const Outcome outcome = offblas("explain sgemm 8192 --as " + file.name, no_driver());
    EXPECT_THAT(outcome.out,
                ContainsRegex("^Estimates for .* by the profile " + file.name + " .*estimated"));
    EXPECT_EQ(outcome.err, "");
  }
  EXPECT_THAT(offblas("explain sgemm 9 --as voodoo").err, HasSubstr("nvidia-sm90"));
  EXPECT_EQ(offblas("run --as voodoo echo ran").out, "");
}

TEST_F(Cli, DoctorQualifiesOnlyWhatWouldBeUsedAndShowsItsProgress) {
  Environment two{{"POCL_DEVICES", "pthread pthread"}, {"OFFBLAS_DEVICE", "1"}};
  two.merge(only_pocl());
  const Outcome outcome = offblas("doctor", two);
  EXPECT_THAT(outcome.out, HasSubstr("device 0: it would not be used"));
  EXPECT_THAT(outcome.out, ContainsRegex("device 1, precision z: [^\n]* passes"));
  EXPECT_THAT(outcome.err, HasSubstr("[4/4] device 1"));
  EXPECT_EQ(count_of("device 0, precision", outcome.out), 0);
  EXPECT_THAT(offblas("doctor --all", two).out,
              ContainsRegex("device 0, precision z: [^\n]* passes"));
}

TEST_F(Cli, RunLeavesAReportInAPipeToItsReader) {
  const std::string matmul = build_folder() / "bench/matmul";
  const Outcome outcome =
      sandbox.shell({{"OFFBLAS_REPORT", "/dev/stdout"}},
                    cli_path() + " run -- " + matmul + " 40 d 2 | (sleep 1; cat)");
  EXPECT_THAT(outcome.out, HasSubstr("(right)"));
  EXPECT_THAT(outcome.out, HasSubstr("host_calls"));
}

TEST_F(Cli, ReportWaitsForAPipe) {
  sandbox.write(
      "line",
      R"({"pid": 7, "device": null, "faults": 0, "routines": {"dgemm": {"device_calls": 3, "host_calls": 9}}})");
  const Outcome outcome =
      sandbox.shell({}, "mkfifo pipe; (sleep 0.3; timeout 5 tee pipe <line >/dev/null) & " +
                            cli_path() + " report pipe");
  EXPECT_THAT(outcome.out, ContainsRegex("dgemm,[^0-9]* 3 +9"));
}

TEST_F(Cli, ReportAddsUpRanksAndNamesTheLinesThatItCannotRead) {
  const std::string calls = R"("routines": {"dgemm": {"device_calls": 3, "host_calls": 9}}})";
  sandbox.write(
      "one",
      R"({"pid": 5, "rank": 1, "node": "b", "device": "X", "device_indices": [1], "faults": 2, )" +
          calls + "\r\n\n{\"pid\": 6, \"dev\n");
  sandbox.write("two", R"({"pid": 7, "device": null, "faults": 0, )" + calls);
  const Outcome outcome = offblas("report --json one two");
  const auto merged = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(merged["routines"]["dgemm"]["host_calls"], 18);
  EXPECT_EQ(merged["faults"], 2);
  EXPECT_EQ(merged["processes"].size(), 2);
  EXPECT_THAT(outcome.err, HasSubstr("line 3 of one"));
  EXPECT_THAT(offblas("report - < one").out,
              testing::ContainsRegex("rank 1 +3 +9 .* 2  b, device 1"));
  for (const char* file : {"missing", "/dev/null"})
    EXPECT_EQ(offblas(std::string("report ") + file).status, 1);
}

TEST_F(Cli, BenchJudgesThePlacementAndTimesTheOverhead) {
  // `true` needs a sanitizer's runtime before our library, and the shell crashes with that alone.
  const Outcome outcome = sandbox.shell({{"OFFBLAS_MODE", "host"}},
                                        "LD_PRELOAD=$SANITIZER_RUNTIME " + cli_path() +
                                            " bench --json --peers openblas --grid --grid-gflop "
                                            "0.001 --overhead sgemm:16 sgemm:64");
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  const auto results = nlohmann::json::parse(outcome.out);
  EXPECT_GE(results["grid"]["cases"].size(), 34);
  EXPECT_TRUE(results["machine"].contains("device")) << "the forced side's device has no name";
  EXPECT_GT(results["overhead"]["a process"]["with"], 0);
}

TEST_F(Cli, BenchJudgesThePlacementOfFactorisations) {
  const Outcome outcome =
      offblas("bench --json --grid --grid-cases dpotrf:70,dgetrf:70", {{"OFFBLAS_MODE", "host"}});
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  const auto cases = nlohmann::json::parse(outcome.out)["grid"]["cases"];
  ASSERT_EQ(cases.size(), 2);
  EXPECT_GT(cases[1]["automatic"], 0);
  EXPECT_TRUE(cases[1]["device"].is_null());
}

TEST_F(Cli, BenchAccountsForEveryContender) {
  const Outcome outcome = offblas(
      "bench --json --peers openblas,nvblas,cublas --on-device dgemm:130 "
      "dgemm:70x50x90:TN:row:beta=1 zgemm:40:CT dgemm:30:count=5 zher2k:50x20:UC csymm:30x40:RU "
      "strsm:60x30:RUT dtrmm:45 dsyrk:33 zgemv:40x20:C dgetrf:40x30 cpotrf:30:U sgeqrf:20x30 "
      "dsyevd:30 zheevr:20:NU chegvd:20 dsytrd:20 sgebrd:20x30 dgesdd:50x20 zgesvd:20x30 "
      "dgelsd:50x20",
      {{"OFFBLAS_MODE", "device"}});
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  const auto results = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(results["machine"]["device"], tested_device()["name"]);
  EXPECT_GT(results["on_device"][0]["contenders"]["offblas"]["seconds"], 0);
  const auto& contenders = results["whole_calls"][0]["contenders"];
  EXPECT_GT(contenders["offblas"]["device_calls"], 1);
  EXPECT_GT(contenders["OpenBLAS"]["first_seconds"], 0);
  EXPECT_GT(contenders["limit"]["warm_seconds"], 0);
  EXPECT_NE(contenders["NVBLAS"].contains("absent"), contenders["NVBLAS"].contains("warm_seconds"));
  EXPECT_THAT(offblas("bench dgemm:0").err, HasSubstr("cannot read the case"));
}

TEST_F(Cli, BenchRejectsAWrongResult) {
  sandbox.write("idle.c", "void dgemm_(void) {}");
  ASSERT_EQ(sandbox.shell({}, "cc -shared -fPIC idle.c -o libidle.so").status, 0);
  const Outcome outcome =
      offblas("bench --peers none dgemm:50", {{"OFFBLAS_HOST_BLAS", sandbox.path("libidle.so")}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("WRONG RESULT"));
}

}  // namespace
}  // namespace offblas::test
