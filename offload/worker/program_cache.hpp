#pragma once

#include <optional>
#include <string>

namespace offblas {

// Built programs on disk. A missing, damaged, foreign or unwritable cache only costs a build.
class ProgramCache {
 public:
  explicit ProgramCache(std::string folder) : folder_(std::move(folder)) {}

  // `recipe` is everything that the binary depends on: device, driver, options and source.
  std::optional<std::string> load(const std::string& recipe) const;
  void store(const std::string& recipe, const std::string& binary) const;
  void forget(const std::string& recipe) const;

 private:
  std::string path_of(const std::string& recipe) const;

  std::string folder_;
};

}  // namespace offblas
