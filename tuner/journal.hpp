#pragma once

#include <map>

#include "kernels/parameters.hpp"
#include "tuning_db/store.hpp"

namespace offblas {

// The outcome of trying one candidate: a kernel variant, or a setting of the transfer pipeline.
struct Finding {
  std::optional<KernelParameters> kernel{};  // Absent for a setting of the pipeline.
  double score = 0;       // A kernel's flops per second, or a pipeline setting's speed-up.
  std::string failure{};  // The error message, or empty if the candidate worked.
};

// A file of the candidates that have been tried on one device and driver, so that the next tuning
// run continues where this one stopped. Each search has its own section, called a chapter, which
// maps a candidate's description to its outcome.
class Journal {
 public:
  using Chapter = std::map<std::string, Finding>;

  // Loads the device's journal if `resumes` is set, and otherwise clears it.
  Journal(const std::string& database_folder, const DeviceInfo& device, bool resumes);

  const Chapter& operator[](const std::string& chapter) { return chapters_[chapter]; }
  // Adds or replaces a candidate's outcome, and writes it to the file at once.
  void record(const std::string& chapter, const std::string& candidate, const Finding& finding);

 private:
  std::string folder_;
  DatabaseEntry entry_;
  std::map<std::string, Chapter> chapters_;
};

}  // namespace offblas
