#include "offload/worker/program_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "system/files.hpp"
#include "system/text.hpp"

namespace offblas {
namespace {

constexpr std::size_t kLargestBinaryBytes = 64 << 20;

// Returns the header that begins each cache file: hashes of the recipe and of the binary. Loading
// verifies the header, because drivers crash on a damaged binary.
std::string header_of(const std::string& recipe, std::string_view binary) {
  return fingerprint(recipe) + fingerprint(binary);
}

// Whether a file belongs to this user and nobody else may write it. A cached binary is executable
// code, so no other file is trusted.
bool is_private(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

std::string ProgramCache::path_of(const std::string& recipe) const {
  return folder_ + "/" + fingerprint(recipe) + ".bin";
}

std::optional<std::string> ProgramCache::load(const std::string& recipe) const {
  if (folder_.empty()) return std::nullopt;
  const Descriptor file(open(path_of(recipe).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || !is_private(file.get())) return std::nullopt;
  const auto content = read_all(file.get(), kLargestBinaryBytes);
  const std::size_t header_size = header_of("", "").size();
  if (!content || content->size() <= header_size) return std::nullopt;
  std::string binary = content->substr(header_size);
  if (!content->starts_with(header_of(recipe, binary))) return std::nullopt;
  return binary;
}

void ProgramCache::forget(const std::string& recipe) const {
  if (!folder_.empty()) unlink(path_of(recipe).c_str());
}

void ProgramCache::store(const std::string& recipe, const std::string& binary) const {
  if (!folder_.empty()) replace_file(path_of(recipe), header_of(recipe, binary) + binary, 0600);
}

}  // namespace offblas
