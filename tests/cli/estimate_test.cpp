// What `offblas report --as` predicts for the calls of a report on another GPU.

#include <gmock/gmock.h>

#include "tests/support/other_blas.hpp"
#include "tests/support/summary_commands.hpp"

namespace offblas::test {
namespace {

using testing::HasSubstr;

using Estimating = SummaryCommands;

TEST_F(Estimating, AnEstimateMovesWhatWouldGain) {
  sandbox.write("calls", R"({"pid": 1, "faults": 0, "started": 5, "wall_seconds": 30, "routines": {
    "dgemm": {"device_calls": 0, "host_calls": 12, "host_seconds": 20.5, "sizes": [
      {"flags": "NN", "sizes": [8000, 8000, 8000], "calls": 2, "flops": 2.048e12, "host_seconds": 20},
      {"flags": "NT", "sizes": [130, 130, 130], "calls": 10, "flops": 4.4e7, "host_seconds": 0.0001}]},
    "dggev": {"device_calls": 0, "host_calls": 1, "host_seconds": 4}}})");
  sandbox.shell({}, "tr -d '\\n' <calls >line");
  const nlohmann::json routines = merged("--as nvidia-sm90 line")["estimate"]["routines"];
  const auto explained =
      nlohmann::json::parse(offblas("explain --json --as nvidia-sm90 dgemm 8000").out);
  EXPECT_EQ(routines["dgemm"]["device_calls"], 2);
  EXPECT_EQ(routines["dgemm"]["host_calls"], 10);
  EXPECT_NEAR(routines["dgemm"]["device_seconds"].get<double>(),
              2 * explained["device"]["seconds"].get<double>(), 1e-6);
  EXPECT_EQ(routines["dgemm"]["host_seconds"], 0.5);
  EXPECT_EQ(routines["dggev"]["host_seconds"], 4);
  EXPECT_THAT(offblas("report --as nvidia-sm90 line", no_driver()).out,
              HasSubstr("estimates, not measurements, for NVIDIA H100"));
}

TEST_F(Estimating, AnEstimateDoesNotDependOnTheOrderOfTheCalls) {
  sandbox.write("main.c", R"(
    #include <stdlib.h>
    static double a[510 * 510], w[510];
    int main(int argc, char** argv) {
      for (int i = 1; i < argc; ++i) LAPACKE_dsyevd(102, argv[i][0], 'L', atoi(argv[i] + 1), a, 510, w);
    })");
  ASSERT_EQ(sandbox.shell({}, "cc -w -std=gnu99 main.c -llapacke -lopenblas").status, 0);
  const auto device_seconds = [&](const std::string& calls) {
    std::filesystem::remove(sandbox.path("kept"));
    offblas("run -q ./a.out " + calls,
            {{"OFFBLAS_MODE", "host"}, {"OFFBLAS_REPORT", sandbox.path("kept")}});
    // A slow host makes every call move to the device.
    auto line = nlohmann::json::parse(sandbox.read("kept"));
    for (auto& bin : line["routines"]["dsyevd"]["sizes"]) bin["host_seconds"] = 100;
    sandbox.write("slow", line.dump());
    return merged("--as h100 slow")["estimate"]["routines"]["dsyevd"]["device_seconds"]
        .get<double>();
  };
  const double apart = device_seconds("N500") + device_seconds("V260") + device_seconds("V510");
  EXPECT_GT(apart, 0);
  for (const char* order : {"N500 V260 V510", "V510 V260 N500"})
    EXPECT_NEAR(device_seconds(order), apart, 0.15 * apart) << order;
}

TEST_F(Estimating, AnEstimateKeepsARepeatedMatrixResident) {
  sandbox.write("calls", R"({"pid": 1, "faults": 0, "started": 5, "wall_seconds": 30, "routines": {
    "dgemv": {"device_calls": 0, "host_calls": 250, "host_seconds": 2.5, "unwatched_seconds": 2.25, "sizes": [
      {"flags": "N", "sizes": [14000, 14000], "calls": 250, "repeated_calls": 248, "repeated_matrices": 1,
       "flops": 9.8e10, "host_seconds": 2.5}]},
    "sgemv": {"device_calls": 7, "host_calls": 0, "resident_calls": 5}}})");
  sandbox.shell({}, "tr -d '\\n' <calls >line");
  const nlohmann::json gemv = merged("--as nvidia-sm90 line")["estimate"]["routines"]["dgemv"];
  const auto resident =
      nlohmann::json::parse(offblas("explain --json --as nvidia-sm90 dgemv 14000").out)["resident"];
  EXPECT_EQ(gemv["device_calls"], 248);
  EXPECT_NEAR(gemv["device_seconds"].get<double>(),
              248 * resident["seconds"].get<double>() + resident["upload_seconds"].get<double>(),
              1e-6);
  const std::string text = offblas("report line").out;
  EXPECT_THAT(text, HasSubstr("5 of the device calls read a resident matrix"));
  EXPECT_THAT(text, HasSubstr("Resident matrices would save about 2.25 s"));
}

// The eigenproblem fits at no width of block, and each narrower one takes a longer dry run.
TEST_F(Estimating, AnEstimateOfManySizesPricesTheCostliest) {
  nlohmann::json report{{"pid", 1}, {"faults", 0}, {"wall_seconds", 1e6}};
  const auto add_bin = [&](const std::string& routine, std::vector<int> sizes, double seconds) {
    nlohmann::json& fields = report["routines"][routine];
    fields.update({{"device_calls", 0}, {"host_calls", 1000}, {"host_seconds", 1e5}});
    fields["sizes"].push_back(
        {{"sizes", sizes}, {"calls", 1}, {"flops", 1e12}, {"host_seconds", seconds}});
  };
  for (const char* routine : {"dgesv", "dposv", "cgesv", "cposv"}) {
    for (int order = 1; order <= 1 << 13; order *= 2) add_bin(routine, {order, order}, 1e-9);
  }
  add_bin("ssyevd", {90'000}, 1);
  add_bin("zgemm", {8000, 8000, 8000}, 100);
  sandbox.write("calls", report.dump());
  const Outcome outcome =
      sandbox.shell({}, "ulimit -t 20; " + cli_path() + " report --json --as nvidia-sm100 calls");
  ASSERT_EQ(outcome.status, 0);
  EXPECT_EQ(nlohmann::json::parse(outcome.out)["estimate"]["routines"]["zgemm"]["device_calls"], 1);
}

}  // namespace
}  // namespace offblas::test
