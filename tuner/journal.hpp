#pragma once

#include <map>

#include "kernels/parameters.hpp"
#include "tuning_db/store.hpp"

namespace offblas {

struct Finding {
  std::optional<KernelParameters> kernel{};  // Absent for a setting of the pipeline.
  double score = 0;                          // Higher is better.
  std::string failure{};
};

// The candidates that have been tried on one device and driver, so that the next run goes on from
// there. Each search has a chapter, in which its candidates go by their descriptions.
class Journal {
 public:
  using Chapter = std::map<std::string, Finding>;

  Journal(const std::string& database_folder, const DeviceInfo& device, bool resumes);

  const Chapter& operator[](const std::string& chapter) { return chapters_[chapter]; }
  void record(const std::string& chapter, const std::string& candidate, const Finding& finding);

 private:
  std::string folder_;
  DatabaseEntry entry_;
  std::map<std::string, Chapter> chapters_;
};

}  // namespace offblas
