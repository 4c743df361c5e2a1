// The thresholds for unitary factors, on equations whose errors are given.

#include <gtest/gtest.h>

#include "offload/verify/equation.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas::test {
namespace {

class GivenErrors {
 public:
  static constexpr Index kRows = 100;

  // Each probe vector's rows are off by so many roundings, but for one row of the first.
  GivenErrors(Precision precision, std::array<double, command::kProbeVectors> usual, double outlier)
      : errors_(HostMatrix::zeros(precision, kRows, command::kProbeColumns)) {
    with_element_type(precision, [&]<class Element>(Element) {
      for (Index vector = 0; vector < command::kProbeVectors; ++vector) {
        for (Index row = 0; row < kRows; ++row) {
          const double error = vector == 0 && row == 17 ? outlier : usual[vector];
          store(errors_, row, vector, narrow_to<Element>(error * unit_roundoff(precision)));
        }
      }
    });
  }

  Verdict as_orthogonality(bool is_hard = false) {
    return verdict({.measure = Tolerance::Measure::orthogonality, .errors_add_up = is_hard});
  }
  Verdict as_merged_vectors() { return verdict({Tolerance::Measure::merged_orthogonality}); }
  Verdict as_residual() { return verdict({Tolerance::Measure::unitary_residual}); }

 private:
  Verdict verdict(const Tolerance& tolerance) {
    const HostMatrix zeros = HostMatrix::zeros(errors_.precision, kRows, command::kProbeColumns);
    const Equation equation{.left = {errors_}, .right = {zeros}, .tolerance = tolerance};
    return judge({&equation, 1}, /*largest_input=*/0);
  }

  HostMatrix errors_;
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
