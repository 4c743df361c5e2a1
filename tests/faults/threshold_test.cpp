// The thresholds for unitary factors, on equations whose errors are given.

#include <gtest/gtest.h>

#include "offload/verify/rounding.hpp"
#include "offload/verify/verifier.hpp"

namespace offblas::test {
namespace {

class GivenErrors final : public ResultSource {
 public:
  static constexpr Index kRows = 100;

  // Each probe vector's rows are off by so many roundings, but for one row of the first.
  GivenErrors(Precision precision, std::array<double, command::kProbeVectors> usual, double outlier)
      : usual_(usual),
        outlier_(outlier),
        equation_{side_at(precision, 0), {side_at(precision, 1000)}} {
    verifier_.begin(*this);
  }

  Verdict as_orthogonality(bool is_hard = false) {
    return verifier_.judge_orthogonality(equation_, kRows, is_hard);
  }
  Verdict as_merged_vectors() { return verifier_.judge_merged_vectors(equation_); }
  Verdict as_residual() { return verifier_.judge_scaled(equation_, 1, kRows); }

  void fetch(const DeviceMatrix& from, const MatrixView& to) override {
    const double rounding = from == equation_.left ? unit_roundoff(to.precision) : 0;
    with_element_type(to.precision, [&]<class Element>(Element) {
      for (Index vector = 0; vector < command::kProbeVectors; ++vector) {
        for (Index row = 0; row < kRows; ++row) {
          const double error = vector == 0 && row == 17 ? outlier_ : usual_[vector];
          store(to, row, vector, narrow_to<Element>(error * rounding));
        }
      }
    });
  }
  void wait() override {}
  Magnitudes inputs() override { return {}; }

 private:
  static DeviceMatrix side_at(Precision precision, Index offset) {
    DeviceMatrix side{.rows = kRows, .cols = command::kProbeColumns};
    side.precision = precision;
    side.offset = offset;
    return side;
  }

  std::array<double, command::kProbeVectors> usual_;
  double outlier_;
  Equation equation_;
  Verifier verifier_;
};

constexpr Precision kSingle = Precision::f32, kDouble = Precision::f64;

TEST(OrthogonalityCheck, DoubtsOneVectorThatIsFarWorseThanTheOthers) {
  EXPECT_EQ(GivenErrors(kSingle, {7, 7}, 50).as_orthogonality(), Verdict::right);
  EXPECT_EQ(GivenErrors(kSingle, {7, 7}, 130).as_orthogonality(), Verdict::doubtful);
  EXPECT_EQ(GivenErrors(kSingle, {7, 7}, 130).as_orthogonality(/*is_hard=*/true), Verdict::right);
  EXPECT_EQ(GivenErrors(kSingle, {25, 25}, 130).as_orthogonality(), Verdict::right);
  EXPECT_EQ(GivenErrors(kSingle, {500, 500}, 500).as_orthogonality(), Verdict::doubtful);
  EXPECT_EQ(GivenErrors(kSingle, {7, 7}, NAN).as_orthogonality(), Verdict::wrong);
}

TEST(OrthogonalityCheck, HoldsMergedVectorsToAThresholdThatNoFaultCanRaise) {
  EXPECT_EQ(GivenErrors(kSingle, {7, 7}, 50).as_merged_vectors(), Verdict::right);
  EXPECT_EQ(GivenErrors(kSingle, {25, 25}, 130).as_merged_vectors(), Verdict::doubtful);
  EXPECT_EQ(GivenErrors(kDouble, {7, 7}, 130).as_merged_vectors(), Verdict::right);
  EXPECT_EQ(GivenErrors(kDouble, {25, 25}, 250).as_merged_vectors(), Verdict::doubtful);
}

TEST(ResidualCheck, DoubtsASmallErrorThatAllRowsShare) {
  for (const Precision each : {kSingle, kDouble}) {
    const double beyond_limit = is_double(each) ? 4000 : 500;
    EXPECT_EQ(GivenErrors(each, {16, 16}, 300).as_residual(), Verdict::right);
    EXPECT_EQ(GivenErrors(each, {16, 16}, beyond_limit).as_residual(), Verdict::doubtful);
    EXPECT_EQ(GivenErrors(each, {35, 1}, 35).as_residual(), Verdict::doubtful);
    EXPECT_EQ(GivenErrors(each, {1, 35}, 1).as_residual(), Verdict::doubtful);
    EXPECT_EQ(GivenErrors(each, {1, 1}, NAN).as_residual(), Verdict::wrong);
  }
}

}  // namespace
}  // namespace offblas::test
