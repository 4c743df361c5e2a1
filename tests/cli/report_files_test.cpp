// Reading and writing report and trace files, also ones that are odd, cut short or huge.

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "offload/report/report.hpp"
#include "offload/transport/trace.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/support/summary_commands.hpp"

namespace offblas::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

using ReportFiles = SummaryCommands;

TEST_F(ReportFiles, TextFromAReportOrATraceStaysText) {
  const std::string odd = "<script>`&\"'\033[2J";
  const nlohmann::json routine{{"device_calls", 1},
                               {"callers", {{odd, 1}}},
                               {"sizes", {{{"sizes", {9}}, {"calls", 1}}}},
                               {"host_calls", 1},
                               {"host_reasons", {{odd, {{"calls", 1}, {"seconds", 1}}}}}};
  const std::string line = nlohmann::json{
      {"pid", 1},
      {"faults", 0},
      {"node", odd},
      {"program", odd},
      {"device", odd},
      {"trace", sandbox.path("trace")},
      {"routines",
       {{odd, routine}}}}.dump();
  sandbox.write("calls", line + "\n" + line);
  sandbox.write(
      "trace",
      nlohmann::json{{{"name", odd}, {"ph", "X"}, {"pid", 1}, {"tid", 1}, {"ts", 1}, {"dur", 5}},
                     {{"ph", "M"}, {"pid", 1}, {"tid", 1}, {"args", {{"name", odd}}}}}
          .dump());
  EXPECT_EQ(offblas("report --html page.html calls").out, "");
  const std::string page = sandbox.read("page.html");
  EXPECT_EQ(offblas("report --html calls").out, page);
  EXPECT_EQ(count_of("<script", page), 0);
  EXPECT_GE(count_of("&#60;script&#62;", page), 8);
  EXPECT_THAT(page, HasSubstr("<svg"));
  EXPECT_EQ(count_of("\033", page + offblas("report calls").out), 0);
  EXPECT_EQ(offblas("report --html calls calls").status, 0);
  EXPECT_EQ(sandbox.read("calls"), line + "\n" + line);
  EXPECT_THAT(offblas("report --html --trace calls calls").err,
              HasSubstr("cannot read the trace calls"));
}

TEST_F(ReportFiles, ThePageDrawsARealTrace) {
  const Outcome run =
      offblas("run " + (build_folder() / "bench/matmul 300 d 2").string(),
              {{"OFFBLAS_MODE", "device"}, {"OFFBLAS_TRACE", "trace"}, {"OFFBLAS_REPORT", "kept"}});
  EXPECT_THAT(run.err, ContainsRegex("dgemm,[^0-9]* 2 +0"));
  EXPECT_THAT(offblas("report --html kept").out,
              ContainsRegex("The longest call.*link up.*<title>multiply</title>"));
}

TEST_F(ReportFiles, ALineThatWasCutShortSparesTheNext) {
  const std::string path = sandbox.write("calls", R"({"pid":1,"node":"v)");
  append_to_report(path, "first\n");
  append_to_report(path, "second\n");
  EXPECT_EQ(sandbox.read("calls"), "{\"pid\":1,\"node\":\"v\nfirst\nsecond\n");
}

TEST_F(ReportFiles, ATraceOutlastsAWriteThatWasCutShort) {
  sandbox.run({}, [&] {
    const auto timeline = std::make_unique<Timeline>();
    const auto append = [&] {
      timeline->add({Activity::upload, 0, 1, 2, 0});
      append_trace(*timeline, 0, "trace");
    };
    append();
    const std::string whole = sandbox.read("trace");
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit full{.rlim_cur = whole.size() + 20, .rlim_max = usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &full);
    EXPECT_THROW(append(), std::runtime_error);
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_EQ(sandbox.read("trace"), whole);
  });
}

TEST_F(ReportFiles, AHugeEventInATraceIsRefusedInLittleMemory) {
  sandbox.write(
      "calls",
      R"({"pid": 1, "faults": 0, "routines": {"sdot": {"device_calls": 0, "host_calls": 9}}})");
  const std::string limit = is_sanitized() ? "" : "ulimit -v 131072; ";
  for (const auto& [start, filling] :
       Environment{{R"([{"args": [)", "1,"}, {R"([{"a": [)", "{},"}, {R"([{"name": ")", "x"}}) {
    std::string trace = filling;
    while (trace.size() < 16 << 20) trace += trace;
    sandbox.write("trace", start + trace);
    EXPECT_THAT(sandbox.shell({}, limit + cli_path() + " report --html --trace trace calls").err,
                HasSubstr("an event is longer than 1 MiB"));
  }
}

TEST_F(ReportFiles, InputPastALimitIsRefused) {
  for (const auto& [cause, command] : Environment{{"larger than 4 GiB", "truncate -s 5G calls"},
                                                  {"longer than 1 MiB", "ln -s /dev/zero calls"},
                                                  {"UTF-16", "printf '\\377\\376{\\0' >calls"}}) {
    const Outcome outcome =
        sandbox.shell({}, "rm -f calls; " + command + "; " + cli_path() + " report calls");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_LE(count_of("\n", sandbox.shell({}, "seq 5000 | " + cli_path() + " report -").err), 22);
}

}  // namespace
}  // namespace offblas::test
