#pragma once

#include <gtest/gtest.h>

#include "problem/precision.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {

struct PerPrecisionTest : testing::TestWithParam<Precision> {
  const Precision precision = GetParam();
  Sandbox sandbox;
};

#define TEST_EACH_PRECISION(Suite)                                  \
  using Suite = PerPrecisionTest;                                   \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(kPrecisions), \
                           [](const auto& each) { return std::string(1, letter_of(each.param)); })

}  // namespace offblas::test
