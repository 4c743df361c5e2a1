// The thresholds for unitary factors, on equations whose errors are given.

#include <gtest/gtest.h>

#include "offload/verify/verifier.hpp"

namespace offblas::test {
namespace {

// In single precision.
class GivenErrors final : public ResultSource {
 public:
  static constexpr Index kRows = 100;

  // Each probe vector's rows are off by so many roundings, but for one row of the first.
  GivenErrors(std::array<float, command::kProbeVectors> usual, float outlier)
      : usual_(usual), outlier_(outlier) {
    verifier_.begin(*this);
  }

  Verdict as_orthogonality(bool is_hard = false) {
    return verifier_.judge_orthogonality(equation_, kRows, is_hard);
  }
  Verdict as_residual() { return verifier_.judge_scaled(equation_, 1, kRows); }

  void fetch(const DeviceMatrix& from, const MatrixView& to) override {
    auto* values = reinterpret_cast<float*>(to.data);
    const float rounding = from == equation_.left ? 0x1p-24F : 0;
    for (Index vector = 0; vector < command::kProbeVectors; ++vector)
      std::fill_n(values + vector * kRows, kRows, usual_[vector] * rounding);
    values[17] = outlier_ * rounding;
  }
  void wait() override {}
  Magnitudes inputs() override { return {}; }

 private:
  static DeviceMatrix side_at(Index offset) {
    DeviceMatrix side{.rows = kRows, .cols = command::kProbeColumns};
    side.offset = offset;
    return side;
  }

  std::array<float, command::kProbeVectors> usual_;
  float outlier_;
  Equation equation_{side_at(0), {side_at(1000)}};
  Verifier verifier_;
};

TEST(OrthogonalityCheck, DoubtsOneVectorThatIsFarWorseThanTheOthers) {
  EXPECT_EQ(GivenErrors({7, 7}, 50).as_orthogonality(), Verdict::right);
  EXPECT_EQ(GivenErrors({7, 7}, 130).as_orthogonality(), Verdict::doubtful);
  EXPECT_EQ(GivenErrors({7, 7}, 130).as_orthogonality(/*is_hard=*/true), Verdict::right);
  EXPECT_EQ(GivenErrors({25, 25}, 130).as_orthogonality(), Verdict::right);
  EXPECT_EQ(GivenErrors({500, 500}, 500).as_orthogonality(), Verdict::doubtful);
  EXPECT_EQ(GivenErrors({7, 7}, NAN).as_orthogonality(), Verdict::wrong);
}

TEST(ResidualCheck, DoubtsASmallErrorThatAllRowsShare) {
  EXPECT_EQ(GivenErrors({16, 16}, 300).as_residual(), Verdict::right);
  EXPECT_EQ(GivenErrors({16, 16}, 500).as_residual(), Verdict::doubtful);
  EXPECT_EQ(GivenErrors({35, 1}, 35).as_residual(), Verdict::doubtful);
  EXPECT_EQ(GivenErrors({1, 35}, 1).as_residual(), Verdict::doubtful);
  EXPECT_EQ(GivenErrors({1, 1}, NAN).as_residual(), Verdict::wrong);
}

}  // namespace
}  // namespace offblas::test
