#include "tuning_db/kernel_cache.hpp"

#include <filesystem>

namespace offblas {

std::string binaries_folder(const std::string& cache_folder, Precision precision, bool is_lapack) {
  return cache_folder.empty()
             ? ""
             : cache_folder + "/" + letter_of(precision) + (is_lapack ? "-lapack" : "");
}

PerPrecision<bool> cached_precisions(const std::string& cache_folder, bool is_lapack) {
  PerPrecision<bool> cached{};
  for (const Precision precision : kPrecisions) {
    std::error_code missing;
    cached[index_of(precision)] =
        !std::filesystem::is_empty(binaries_folder(cache_folder, precision, is_lapack), missing) &&
        !missing;
  }
  return cached;
}

}  // namespace offblas
