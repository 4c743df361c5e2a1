#include "system/memory_map.hpp"

#include <fmt/format.h>

#include <atomic>
#include <filesystem>
#include <sstream>

#include "system/files.hpp"

namespace offblas {
namespace {

// The address ranges in which the last reading of the memory map found code from a file. They are
// only hints, which the kernel confirms at each use, so a stale or half-written one does no harm.
struct CodeRange {
  std::atomic<Index> begin, end;
};
constinit std::array<CodeRange, 1024> code_ranges{};

// The name of the file at `place`, if one of code_ranges holds that address and is still mapped.
std::optional<std::string> file_in_known_range(Index place) {
  for (const CodeRange& range : code_ranges) {
    const Index begin = range.begin, end = range.end;
    if (place < begin || place >= end) continue;
    // The kernel has a link of this name only while a mapping has exactly these bounds.
    std::error_code error;
    const std::filesystem::path file = std::filesystem::read_symlink(
        fmt::format("/proc/self/map_files/{:x}-{:x}", begin, end), error);
    if (!error) return file.string();
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::vector<MappedRegion>> read_memory_map() {
  // The file in /proc/self is empty once the main thread has ended, but this one is not.
  const std::optional<std::string> text = read_file("/proc/thread-self/maps", 64 << 20);
  if (!text) return std::nullopt;
  std::istringstream fields(*text);
  fields.imbue(std::locale::classic());  // The program's own locale may group digits.
  std::vector<MappedRegion> regions;
  std::uint64_t begin = 0, end = 0, inode = 0;
  char dash = 0;
  std::string permissions, offset, device, name;
  while (fields >> std::hex >> begin >> dash >> end >> permissions >> offset >> device >>
             std::dec >> inode &&
         std::getline(fields, name)) {
    name.erase(0, name.find_first_not_of(' '));
    const bool is_private_and_anonymous = permissions.ends_with('p') && inode == 0;
    regions.push_back(
        {.addresses = {static_cast<Index>(begin), static_cast<Index>(end)},
         .is_private_and_anonymous = is_private_and_anonymous,
         .is_reservation = is_private_and_anonymous && name.empty() && permissions == "---p",
         .is_executable = permissions.find('x') != std::string::npos,
         .name = name});
  }
  // A partial list could hide a driver's mapping from the write watch.
  return fields.eof() ? std::optional(std::move(regions)) : std::nullopt;
}

std::string file_mapped_at(const void* address) {
  const auto place = reinterpret_cast<Index>(address);
  if (const std::optional<std::string> file = file_in_known_range(place)) return *file;
  std::string file;
  std::size_t known = 0;
  for (const MappedRegion& region : read_memory_map().value_or(std::vector<MappedRegion>())) {
    if (!region.name.starts_with('/')) continue;
    if (region.addresses.begin <= place && place < region.addresses.end) file = region.name;
    if (region.is_executable && known < code_ranges.size()) {
      code_ranges[known].begin = region.addresses.begin;
      code_ranges[known++].end = region.addresses.end;
    }
  }
  return file;
}

}  // namespace offblas
