#include "system/memory_map.hpp"

#include <sstream>

#include "system/files.hpp"

namespace offblas {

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
         .name = name});
  }
  // A partial list could hide a driver's mapping from the write watch.
  return fields.eof() ? std::optional(std::move(regions)) : std::nullopt;
}

std::string file_mapped_at(const void* address) {
  const auto place = reinterpret_cast<Index>(address);
  for (const MappedRegion& region : read_memory_map().value_or(std::vector<MappedRegion>())) {
    if (region.addresses.begin <= place && place < region.addresses.end &&
        region.name.starts_with('/'))
      return region.name;
  }
  return "";
}

}  // namespace offblas
