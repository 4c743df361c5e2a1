#pragma once

#include <gtest/gtest.h>

#include "tests/support/sandbox.hpp"

namespace offblas::test {

// Tunes PoCL, into a database of its own.
struct TuningTest : testing::Test {
  TuningTest() {
    sandbox.environment["OFFBLAS_DEVICE"] = "portable computing";
    sandbox.environment["OFFBLAS_HOME"] = sandbox.path("home");
    sandbox.environment["OPENBLAS_NUM_THREADS"] = "1";
  }

  Sandbox sandbox;
};

}  // namespace offblas::test
