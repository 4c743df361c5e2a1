#include "tuning_db/kernel_cache.hpp"

#include <filesystem>

namespace offblas {

std::string binaries_folder(const std::string& cache_folder, Precision precision, bool of_panels) {
  return cache_folder.empty()
             ? ""
             : cache_folder + "/" + letter_of(precision) + (of_panels ? "-panels" : "");
}

PerPrecision<bool> cached_precisions(const std::string& cache_folder, bool of_panels) {
  PerPrecision<bool> cached{};
  for (const Precision precision : kPrecisions) {
    std::error_code missing;
    cached[index_of(precision)] =
        !std::filesystem::is_empty(binaries_folder(cache_folder, precision, of_panels), missing) &&
        !missing;
  }
  return cached;
}

}  // namespace offblas
