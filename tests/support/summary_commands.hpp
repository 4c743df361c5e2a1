#pragma once

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/support/sandbox.hpp"

namespace offblas::test {

// A fixture that runs the `offblas` command in a sandbox. `merged` gives the JSON of `offblas
// report`.
struct SummaryCommands : testing::Test {
  Outcome offblas(const std::string& arguments, const Environment& variables = {}) {
    return sandbox.shell(variables, "exec " + cli_path() + " " + arguments);
  }
  nlohmann::json merged(const std::string& arguments) {
    return nlohmann::json::parse(offblas("report --json " + arguments).out);
  }

  Sandbox sandbox;
};

}  // namespace offblas::test
