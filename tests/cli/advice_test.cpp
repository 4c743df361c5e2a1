// What the summary says about reports with given times: its names, reasons, advice and notices.

#include <gmock/gmock.h>
#include <sys/utsname.h>

#include <nlohmann/json.hpp>

#include "cblas_shim/routine_list.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

struct Advising : testing::Test {
  // Adds host calls of a routine to the report, and returns the routine's fields.
  nlohmann::json& add(const std::string& routine, const std::string& reason, double seconds,
                      const std::string& caller = "/home/me/a.out") {
    return report["routines"][routine] = {
               {"device_calls", 0},
               {"host_calls", 2},
               {"host_seconds", seconds},
               {"host_reasons", {{reason, {{"calls", 2}, {"seconds", seconds}}}}},
               {"callers", {{caller, seconds}}}};
  }
  std::string text(const std::string& options = "") {
    sandbox.write("calls", report.dump());
    const Outcome outcome = sandbox.shell({}, cli_path() + " report calls " + options);
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
  }
  // The summary of a run that spent nearly all its time in one routine.
  std::string text_of_one(const std::string& routine, const std::string& reason,
                          const std::string& caller = "/home/me/a.out") {
    report.erase("routines");
    add(routine, reason, 9, caller);
    return text();
  }

  nlohmann::json report{{"pid", 1}, {"faults", 0}, {"wall_seconds", 10}, {"program", "julia a.jl"}};
  Sandbox sandbox;
};

TEST_F(Advising, EveryRoutineHasAPlainName) {
  for (const char* routine : kRoutineNames) add(routine, "too_small", 0.01);
  const auto routines = nlohmann::json::parse(text("--json"))["routines"];
  for (const char* routine : kRoutineNames)
    EXPECT_NE(routines.at(routine)["plain_name"], "") << routine;
  EXPECT_EQ(routines["zheevd"]["plain_name"], "Hermitian eigenproblem");
  EXPECT_THAT(text(), ContainsRegex("dgeqp3, pivoted QR +a.out +0 +2 "));
}

TEST_F(Advising, ACallerIsNamedByItsPackage) {
  const Environment packages{
      {"/v/lib/python3.11/site-packages/numpy/linalg/_umath_linalg.so", "NumPy"},
      {"/usr/lib/python3/dist-packages/scipy/sparse/linalg/_dsolve/_superlu.so", "SuperLU"},
      {"/v/lib/python3.11/site-packages/pyscf/lib/libnp_helper.so", "pyscf"},
      {"/usr/lib/R/modules//lapack.so", "R"},
      {"/usr/lib/R/site-library/mgcv/libs/mgcv.so", "R's mgcv"},
      {"/usr/lib/octave/7.3.0/liboctave.so.9", "Octave"},
      {"/home/me/.julia/compiled/v1.12/GLM/6OREG_x.so", "GLM.jl"},
      {"", "Julia"},
      {"/usr/lib/libarpack.so.2", "libarpack"}};
  nlohmann::json expected, &callers = add("dgemm", "too_small", 1)["callers"];
  callers.clear();
  for (const auto& [path, package] : packages)
    expected[package] = callers[path] = static_cast<double>(path.size());
  EXPECT_EQ(nlohmann::json::parse(text("--json"))["routines"]["dgemm"]["packages"], expected);
}

TEST_F(Advising, AReasonIsGivenOnlyWhereItExplainsRealTime) {
  add("dgemv", "start_not_repaid", 0.01).update({{"device_calls", 65000}, {"device_seconds", 5}});
  add("dpotrf", "too_small", 0.001);
  add("ddot", "vector_routine", 0.001);
  add("dgeev", "host_faster", 4)["sizes"] = {{{"sizes", {300}}, {"calls", 2}}};
  const std::string summary = text();
  EXPECT_THAT(summary, ContainsRegex("dgeev[^\n]* the host is faster\n"));
  EXPECT_THAT(summary, HasSubstr("`offblas explain dgeev 300`"));
  for (const char* absent : {"starting the device", "too small", "ddot"})
    EXPECT_THAT(summary, Not(HasSubstr(absent)));
}

TEST_F(Advising, AdviceFitsTheRoutineAndItsCaller) {
  EXPECT_THAT(text_of_one("dgelss", "no_device_path"), HasSubstr("gelsd gives the same solution"));
  EXPECT_THAT(text_of_one("dgerqf", "no_device_path"), HasSubstr("no device path for it.\n"));
  EXPECT_THAT(text_of_one("dgemm", "too_small"), HasSubstr("join them"));
  EXPECT_THAT(text_of_one("dgesv", "too_small"), HasSubstr("right-hand sides at once"));
  EXPECT_THAT(text_of_one("dsyevd", "too_small"), HasSubstr("too small for any device.\n"));
  EXPECT_THAT(text_of_one("dgemm", "too_small", "/lib/libcholmod.so.3"),
              AllOf(HasSubstr("CHOLMOD, a sparse solver"), Not(HasSubstr("join"))));
  EXPECT_THAT(text_of_one("sgetrf", "matrix_too_large"), Not(HasSubstr("single precision")));
  EXPECT_THAT(text_of_one("daxpy", "vector_routine"),
              HasSubstr("9.00 s stayed on the host (daxpy): copying its vectors"));
  EXPECT_THAT(text_of_one("dgemm", "no_device"), HasSubstr("--as"));
  for (const char* options : {"--as h100", "--as h100 --html"})
    EXPECT_THAT(text(options), Not(HasSubstr("--as")));
}

TEST_F(Advising, TheTimeOutsideBoundsTheGain) {
  add("dgemm", "no_device", 7.5);
  EXPECT_THAT(text(), AllOf(ContainsRegex("outside BLAS and LAPACK +2.50 s +25%"),
                            HasSubstr("more than 4.0x as fast")));
  EXPECT_EQ(nlohmann::json::parse(text("--json"))["outside_seconds"], 2.5);
  add("dgemm", "no_device", 0.1);
  EXPECT_THAT(text(),
              AllOf(HasSubstr("no GPU would make it noticeably faster"), Not(HasSubstr("--as"))));
  add("dgemm", "no_device", 5);
  add("ddot", "vector_routine", 4);
  EXPECT_THAT(text(), ContainsRegex("40% is in small calls or vector operations.* 2.0x as fast"));
  add("dgemm", "no_device", 30);
  EXPECT_THAT(text(), AllOf(HasSubstr("side by side"), Not(HasSubstr("as fast"))));
}

TEST_F(Advising, ProcessesThatRunSideBySideKeepTheirTimeOutside) {
  add("dgemm", "no_device", 6)["sizes"] = {
      {{"sizes", {4000, 4000, 4000}}, {"calls", 2}, {"host_seconds", 6}, {"flops", 2.56e11}}};
  std::string lines;
  for (const double started : {100, 100, 100, 110}) {
    report["started"] = started;
    lines += report.dump() + "\n";
  }
  sandbox.write("pool", lines);
  EXPECT_THAT(sandbox.shell({}, cli_path() + " report --as h100 pool").out,
              AllOf(HasSubstr("About 40% of the run is outside"),
                    ContainsRegex("Estimated wall time: 8\\.[0-9]+ s in place of 20.0 s")));
}

TEST_F(Advising, ThreadsThatRunSideBySideKeepTheirTimeOutside) {
  add("dgemm", "no_device", 8)["sizes"] = {
      {{"sizes", {4000, 4000, 4000}}, {"calls", 2}, {"host_seconds", 8}, {"flops", 2.56e11}}};
  report["overlapped_seconds"] = 4;
  const auto summary = nlohmann::json::parse(text("--as h100 --json"));
  EXPECT_EQ(summary["outside_seconds"], 6);
  const double on_device = summary["estimate"]["routines"]["dgemm"]["device_seconds"];
  EXPECT_GT(on_device, 0);
  EXPECT_DOUBLE_EQ(summary["estimate"]["wall_seconds"].get<double>(), 6 + on_device);
}

TEST_F(Advising, AnEstimateIsNoShorterThanAProcessThatGainsNothing) {
  add("dggev", "no_device_path", 9);
  const std::string first = report.dump();
  report.erase("routines");
  add("dgemm", "no_device", 9)["sizes"] = {
      {{"sizes", {4000, 4000, 4000}}, {"calls", 2}, {"host_seconds", 9}, {"flops", 2.56e11}}};
  sandbox.write("both", first + "\n" + report.dump());
  EXPECT_THAT(sandbox.shell({}, cli_path() + " report --as h100 both").out,
              HasSubstr("Estimated wall time: 9.00 s"));
}

TEST_F(Advising, AFewEigenvectorsAreEstimatedWithTheWholeReduction) {
  add("dsyevr", "no_device", 9)["sizes"] = {
      {{"flags", "VIL"}, {"sizes", {2000}}, {"calls", 1}, {"host_seconds", 9}, {"flops", 1.08e10}}};
  const auto values_only = nlohmann::json::parse(
      sandbox.shell({}, cli_path() + " explain --json --as h100 dsyevr 2000 NL").out);
  const auto estimate = nlohmann::json::parse(text("--as h100 --json"))["estimate"];
  EXPECT_NEAR(estimate["routines"]["dsyevr"]["device_seconds"].get<double>() /
                  values_only["device"]["seconds"].get<double>(),
              1, 0.05);
}

TEST_F(Advising, AMatrixThatExceedsTheCardRunsInPartsOrIsNamed) {
  const auto estimate = [&](const char* routine, double flops) {
    report = {{"pid", 1}, {"faults", 0}, {"wall_seconds", 1e4}};
    add(routine, "no_device", 1e4)["sizes"] = {
        {{"sizes", {40'000}}, {"calls", 2}, {"host_seconds", 1e4}, {"flops", flops}}};
    return text("--as 4060");
  };
  EXPECT_THAT(estimate("dpotrf", 4.3e13), ContainsRegex("Estimated wall time: [0-9.]{2,4} s"));
  EXPECT_THAT(estimate("dsyevd", 6e14),
              AllOf(HasSubstr("do not fit in this card's memory"), Not(HasSubstr("No call"))));
}

TEST_F(Advising, AnEstimateSaysWhatItDependsOn) {
  const auto estimate = [&](double wall, double in_calls) {
    report["wall_seconds"] = wall;
    add("dgemm", "no_device", in_calls)["sizes"] = {{{"sizes", {2000, 2000, 2000}},
                                                     {"calls", 2},
                                                     {"host_seconds", in_calls},
                                                     {"flops", 3.2e10}}};
    return text("--as h100");
  };
  EXPECT_THAT(estimate(100, 50), HasSubstr("which is 2.0x as fast.\n"));
  EXPECT_THAT(estimate(2, 1), HasSubstr("expect as little as 1."));
  EXPECT_THAT(estimate(1, 0.3), HasSubstr("a run this short"));
  EXPECT_THAT(estimate(10, 30), HasSubstr("best case"));
  EXPECT_THAT(text_of_one("dgemv", "no_device", "/usr/lib/R/lib/libR.so"), HasSubstr("matprod"));
  EXPECT_THAT(text_of_one("dgemv", "no_device"), Not(HasSubstr("matprod")));
}

// The rates are so extreme that no machine's own timing can change the verdict.
TEST_F(Advising, ASlowHostLibraryGetsANotice) {
  const auto text_at = [&](double rate, double seconds, int integer_bits = 32) {
    add("dgesv", "no_device", 9)["host_libraries"] = {{{"path", "/opt/libbundled.so"},
                                                       {"integer_bits", integer_bits},
                                                       {"seconds", seconds},
                                                       {"best_flops_per_second", rate},
                                                       {"threads", 1},
                                                       {"sizes", {200, 200, 200}}}};
    return text();
  };
  EXPECT_THAT(text_at(1e3, 9),
              ContainsRegex("is slow: /opt/libbundled.so.*Install a recent OpenBLAS"));
  utsname system{};
  uname(&system);
  report["node"] = system.nodename;
  EXPECT_THAT(text_at(1e3, 9), ContainsRegex("OFFBLAS_HOST_BLAS=/[^ ]*openblas"));
  EXPECT_THAT(text_at(1e3, 9, 64), HasSubstr("with 64-bit integers"));
  EXPECT_THAT(text_at(1e12, 9), Not(HasSubstr("is slow")));
  EXPECT_THAT(text_at(1e3, 0.1), Not(HasSubstr("is slow")));
  report["overlapped_seconds"] = 8.999;  // As from thousands of threads at once.
  EXPECT_THAT(text_at(1e3, 9), Not(HasSubstr("is slow")));
}

TEST_F(Advising, ThePageNamesTheProgramItsSizesAndItsColours) {
  add("dgemm", "no_device", 6)["sizes"] = {{{"sizes", {3000, 200, 100}}, {"calls", 2}}};
  const std::string page = text("--html");
  for (const char* part : {"<title>offblas profile of julia a.jl", "3000 x 100 times 100 x 200",
                           R"(class="outside" style="width:40.0%")", "on the host (CPU)"})
    EXPECT_THAT(page, HasSubstr(part));
}

}  // namespace
}  // namespace offblas::test
