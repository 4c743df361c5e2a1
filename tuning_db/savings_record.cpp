#include "tuning_db/savings_record.hpp"

#include <charconv>
#include <cmath>

#include "system/files.hpp"
#include "system/text.hpp"

namespace offblas {

// All worker addresses share one savings file, so that files do not pile up in the cache. The file
// holds the sum for whichever address was added to last.
SavingsRecord::SavingsRecord(const std::string& cache_folder, const std::string& worker_address)
    : path_(cache_folder.empty() ? "" : cache_folder + "/savings"),
      worker_tag_(fingerprint(worker_address) + " ") {}

Seconds SavingsRecord::add(Seconds savings, int idle_seconds) const {
  if (path_.empty()) return savings;
  std::uint32_t microseconds = 0;
  const std::string text = read_if_recent(path_, idle_seconds, 100);
  if (text.starts_with(worker_tag_))
    std::from_chars(text.data() + worker_tag_.size(), text.data() + text.size(), microseconds);
  const Seconds sum = std::min(1e-6 * microseconds + savings, 1000.0);
  replace_file(path_, worker_tag_ + std::to_string(std::lround(1e6 * sum)), 0600);
  return sum;
}

void SavingsRecord::clear() const { unlink(path_.c_str()); }

}  // namespace offblas
