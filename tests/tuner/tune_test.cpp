#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/gemm_trial.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/tuner/tuning_test.hpp"
#include "tuning_db/format.hpp"

namespace offblas::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

// The runs end after a number of kernels, so that the machine's speed does not matter.
struct Tune : TuningTest {
  std::string command(const std::string& arguments) const {
    return cli_path() + " tune --json --budget 3000 --precision d --shape 256x256x256 " + arguments;
  }
  json tune(const std::string& arguments) {
    const Outcome outcome = sandbox.shell({}, command(arguments));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }
  json journal() const {
    for (const auto& file : std::filesystem::directory_iterator(sandbox.path("home/journal"))) {
      if (file.path().extension() == ".json") return read_document(file.path())["chapters"].front();
    }
    return {};
  }
};

TEST_F(Tune, ChangesALaterProgramsKernelAndDecision) {
  // The site's profile has a dreadful kernel, and takes the host for a supercomputer. The layer
  // slows that kernel down further, so that it loses by more than a busy machine can hide.
  use_slow_host_blas(sandbox);
  sandbox.use_fault_layer("slow 20 -DTILE_N=1");
  sandbox.environment["OFFBLAS_REPRODUCIBLE"] = "1";
  sandbox.write("site/offblas/wrong.json", R"({"format_version": 1, "match": {},
      "precisions": {"d": {"kernels": [{"form": "portable", "tile_m": 2, "tile_n": 1, "tile_k": 2, "item_m": 2, "item_n": 1, "vector_width": 2, "stages": 0}]}},
      "host_blas": {"openblas": {"1": {"gflops": {"s": 9e3, "d": 9e3, "c": 9e3, "z": 9e3}, "gb_per_s": 900, "call_microseconds": 1}}}})");
  const auto program = [&] {
    return sandbox.run({{"OFFBLAS_LOG", "calls"}}, [] {
      Random random(1);
      GemmTrial({.m = 200, .n = 200, .k = 200, .interface = {.is_cblas = false}}, random).check();
    });
  };
  EXPECT_EQ(program().all_host_calls(), 1);
  const json row = tune("--kernels 4")["precisions"]["d"];
  ASSERT_THAT(sandbox.read("fired.options"), HasSubstr("-DTILE_N=1 "));
  ASSERT_NE(row["after"]["kernel"], row["before"]["kernel"]);
  EXPECT_TRUE(row["before"]["crossover"].is_null());

  const Outcome later = program();
  EXPECT_EQ(later.all_device_calls(), 1);
  EXPECT_THAT(later.err, HasSubstr(describe(read_kernel(row["after"]["kernel"]))));
}

TEST_F(Tune, FinishesWhenEveryThirdCandidateFails) {
  sandbox.use_fault_layer("candidates 3 -");
  const json result = tune("--kernels 14");
  const std::string cursed = sandbox.read("fired.variants.cursed");
  ASSERT_FALSE(cursed.empty()) << "the fault layer has done nothing";
  EXPECT_EQ(result["candidates"], 14);
  EXPECT_GE(result["failures"].size(), 5);
  for (const char* reason :
       {"crashed", "no progress", "OpenCL error -5", "failed its check", "2 GiB of memory"}) {
    EXPECT_THAT(result["failures"].dump(), HasSubstr(reason));
    EXPECT_THAT(journal().dump(), HasSubstr(reason));
  }
  const KernelParameters winner = read_kernel(result["precisions"]["d"]["after"]["kernel"]);
  EXPECT_THAT(cursed, Not(HasSubstr(build_options(winner, Precision::f64))));
  EXPECT_TRUE(eventually([&] { return sandbox.workers().empty(); }));
  sandbox.run_on_device({}, [] { check_random_gemms(Precision::f64, 20, 200, 1); });
}

TEST_F(Tune, CtrlCKeepsWhatWasFoundAndTheNextRunGoesOn) {
  const Outcome first =
      sandbox.shell({},
                    "(until grep -qs 'searching kernels' err; do sleep 0.05; done; "
                    "until [ $(cat home/journal/*.json | grep -c score) -ge 2 ]; do sleep 0.05; "
                    "done; kill -INT $$) & exec " +
                        command(""));
  EXPECT_EQ(first.status, 130) << first.err;
  EXPECT_EQ(json::parse(first.out)["interrupted"], true);
  EXPECT_THAT(first.err, HasSubstr("Tuning device "));
  EXPECT_THAT(sandbox.shell({}, cli_path() + " db show").out, HasSubstr("home/tuned-"));
  const std::size_t tried = journal().size();
  EXPECT_EQ(tune("--kernels 2")["candidates"], 2);
  EXPECT_EQ(journal().size(), tried + 2);
}

TEST_F(Tune, BadInputIsNamed) {
  sandbox.write("empty", "");
  for (const auto& [arguments, cause] : Environment{{"--precision q", "expected s, d, c or z"},
                                                    {"--shape 3x4", "expected MxNxK"},
                                                    {"--device nothing", "no device matches"},
                                                    {"--from-report missing", "No such file"},
                                                    {"--from-report empty", "no level 3 calls"}}) {
    const Outcome outcome = sandbox.shell({}, command(arguments));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_THAT(sandbox.shell({{"OFFBLAS_HOME", "/proc/nowhere"}}, command("")).err,
              HasSubstr("cannot write to /proc/nowhere"));
}

}  // namespace
}  // namespace offblas::test
