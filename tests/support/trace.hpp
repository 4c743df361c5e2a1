#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/sandbox.hpp"

namespace offblas::test {

// The spans of the file "trace", by the name of their activity.
inline std::map<std::string, std::vector<nlohmann::json>> traced_spans(const Sandbox& sandbox) {
  std::map<std::string, std::vector<nlohmann::json>> spans;
  for (const auto& event : nlohmann::json::parse(sandbox.read("trace"))) {
    if (event["ph"] == "X") spans[event["name"]].push_back(event);
  }
  return spans;
}

}  // namespace offblas::test
