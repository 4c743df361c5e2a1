#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "system/clock.hpp"

namespace offblas::bench {

using Json = nlohmann::ordered_json;

// Runs a measurement in a forked process, so that one contender's threads, driver or crash cannot
// affect another's. Returns the measurement's result. If it threw Absent, that is
// {"absent": cause}, and if it threw anything else or died, {"error": cause}.
Json isolated(const std::function<Json()>& measurement);

// For a result of `isolated` that has no figures, "absent: CAUSE" or "error: CAUSE".
std::optional<std::string> failure_of(const Json& result);

// The median of up to nine timings, in seconds. It takes fewer once they add up to a second.
double median_of(const std::function<double()>& sample);

// The /proc/PID folder of the worker that this process has started, or an empty string.
std::string own_worker();

// offblas starts the device in the background, once enough work has run on the host. This repeats
// `call`, which returns its seconds, until that start is over or clearly will not happen.
void warm_up(const std::function<double()>& call, bool is_lapack);

// An empty temporary file, which is deleted with this object. Create it outside `isolated`, so that
// a crash does not leave it behind.
class ScratchFile {
 public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::string& path() const { return path_; }

  // Parses the file. The result is_discarded() if the file is empty or cut short.
  Json read_json() const;

 private:
  std::string path_;
};

}  // namespace offblas::bench
