#pragma once

#include <gtest/gtest.h>

#include "problem/precision.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {

struct PerPrecisionTest : testing::TestWithParam<Precision> {
  const Precision precision = GetParam();
  Sandbox sandbox;
};

inline std::string name_of_precision(const testing::TestParamInfo<Precision>& each) {
  return {letter_of(each.param)};
}

#define TEST_EACH_PRECISION(Suite) \
  using Suite = PerPrecisionTest;  \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(kPrecisions), name_of_precision)

}  // namespace offblas::test
