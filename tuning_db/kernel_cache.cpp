#include "tuning_db/kernel_cache.hpp"

#include <filesystem>

namespace offblas {

std::string binaries_folder(const std::string& cache_folder, Precision precision,
                            ProgramId program) {
  if (cache_folder.empty()) return "";
  return cache_folder + "/" + letter_of(precision) + kPrograms[index_of(program)].folder_suffix;
}

PerPrecision<ProgramSet> cached_programs(const std::string& cache_folder) {
  PerPrecision<ProgramSet> cached{};
  for (const Precision precision : kPrecisions) {
    for (const ProgramInfo& program : kPrograms) {
      std::error_code missing;
      const bool is_empty =
          std::filesystem::is_empty(binaries_folder(cache_folder, precision, program.id), missing);
      cached[index_of(precision)][index_of(program.id)] = !is_empty && !missing;
    }
  }
  return cached;
}

}  // namespace offblas
