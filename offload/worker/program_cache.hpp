#pragma once

#include <optional>
#include <string>

namespace offblas {

// A disk cache of compiled OpenCL programs. Errors are not reported: if a file is missing, damaged,
// another user's or unwritable, the program is simply compiled again.
class ProgramCache {
 public:
  // An empty folder name disables the cache.
  explicit ProgramCache(std::string folder) : folder_(std::move(folder)) {}

  // The key, `recipe`, is a text of everything that the binary depends on: the device, the driver,
  // the build options and the source.
  std::optional<std::string> load(const std::string& recipe) const;
  void store(const std::string& recipe, const std::string& binary) const;
  void forget(const std::string& recipe) const;

 private:
  std::string path_of(const std::string& recipe) const;

  std::string folder_;
};

}  // namespace offblas
