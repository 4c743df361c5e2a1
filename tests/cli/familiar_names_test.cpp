// `offblas explain` and --as, with the names that users know.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

using testing::HasSubstr;

struct Explaining : testing::Test {
  Outcome explain(const std::string& arguments) {
    return sandbox.shell(no_driver(), cli_path() + " explain " + arguments);
  }
  nlohmann::json answer(const std::string& arguments) {
    const Outcome outcome = explain("--json " + arguments);
    EXPECT_EQ(outcome.err, "") << arguments;
    return nlohmann::json::parse(outcome.out);
  }

  Sandbox sandbox;
};

TEST_F(Explaining, AFunctionStandsForTheRoutineThatItCalls) {
  for (const auto& [words, call] : Environment{{"np.linalg.eigh 300 300", "dsyevd:300"},
                                               {"scipy.linalg.eigh 300", "dsyevr:300"},
                                               {"eigvalsh 300", "dsyevd:300:NL"},
                                               {"solve 300", "dgesv:300x1"},
                                               {"solve 300 7", "dgesv:300x7"},
                                               {"stats::lm 9000 50", "dqrls:9000x50x1"},
                                               {"crossprod 9000 50", "dsyrk:50x9000:UT"},
                                               {"GEMM", "dgemm:4000"},
                                               {"cblas_sgemm 300", "sgemm:300"},
                                               {"herk 300", "zherk:300"}})
    EXPECT_EQ(answer("--as h100 " + words)["case"], call);
  EXPECT_THAT(explain("--as h100 scipy.linalg.inv 300").out, HasSubstr("In NumPy, inv calls"));
  EXPECT_THAT(explain("--as h100 --device 0 eigh").err, HasSubstr("excludes"));
  EXPECT_THAT(explain("--as '' eigh").err, HasSubstr("the name is empty"));
  EXPECT_THAT(explain("eigh 300 200").err, HasSubstr("the matrix is square"));
  EXPECT_THAT(explain("matmul 300 200").err, HasSubstr("m, n and k"));
  EXPECT_THAT(explain("solve 0").err, HasSubstr("as in solve 4000"));
}

TEST_F(Explaining, AnUnknownNameGetsTheNearest) {
  EXPECT_THAT(explain("sovle 9").err, HasSubstr("Did you mean solve?"));
  EXPECT_THAT(explain("np.linalg.choleski").err, HasSubstr("Did you mean cholesky?"));
  EXPECT_THAT(explain("fourier").err, HasSubstr("Try one such as"));
}

TEST_F(Explaining, ThePartsOfEachTimeAddUpToIt) {
  for (const char* call : {"eigh 2000", "dgemv 9000", "dgemm 3000", "solve 200"}) {
    std::istringstream lines(explain(std::string("--as a100 ") + call).out);
    std::map<std::string, double> unexplained;
    std::string whole;
    for (std::string line, label; std::getline(lines, line);) {
      double time = 0;
      if (!(std::istringstream(line) >> label >> time)) continue;
      if (!line.starts_with(' ')) whole = label;
      unexplained[whole] += line.starts_with(' ') ? -time : time;
    }
    for (const char* side : {"host", "device"}) EXPECT_NEAR(unexplained.at(side), 0, 0.003) << call;
  }
}

TEST_F(Explaining, ACardNeedsNoQuotesAndHasItsOwnSpeed) {
  const nlohmann::json fast = answer("--as RTX 4090 sgemv 20000"),
                       slow = answer("--as l4 sgemv 20000");
  EXPECT_EQ(fast["device_name"], "NVIDIA GeForce RTX 4090");
  EXPECT_EQ(fast["profile"], slow["profile"]);
  // A resident matrix times a vector runs at the bandwidth of the card's memory.
  EXPECT_NEAR(slow["resident"]["seconds"].get<double>() / fast["resident"]["seconds"].get<double>(),
              1008.0 / 300, 0.3);
  EXPECT_EQ(
      sandbox.shell({}, cli_path() + " run --as rtx 4070 ti echo --as rtx 4090 | tr ' ' ,").out,
      "--as,rtx,4090\n");
}

}  // namespace
}  // namespace offblas::test
