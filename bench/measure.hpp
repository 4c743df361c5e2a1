#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "system/clock.hpp"

namespace offblas::bench {

using Json = nlohmann::ordered_json;

// Runs a measurement in a fresh process, so that no peer's threads, driver or crash touches
// another's. Returns its result, or {"absent": cause}, or {"error": cause}.
Json isolated(const std::function<Json()>& measurement);

// The median of up to nine samples; fewer when they are slow.
double median_of(const std::function<double()>& sample);

// A file that is removed again.
class ScratchFile {
 public:
  explicit ScratchFile(const std::string& content = "");
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace offblas::bench
