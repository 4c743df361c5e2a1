#pragma once

#include <optional>
#include <string>
#include <vector>

#include "problem/shape.hpp"

namespace offblas {

// One mapping of this process's address space, as a line of /proc/self/maps describes it.
struct MappedRegion {
  Range addresses;
  bool is_private_and_anonymous = false;
  bool is_reservation = false;  // Address space that the program may make accessible later.
  bool is_executable = false;
  // The file's absolute path without symbolic links, a label such as "[heap]", or nothing. The
  // kernel appends " (deleted)" if the file has no name any more.
  std::string name;
};

// All mappings of this process, or nullopt if /proc cannot be read. This takes about a millisecond.
std::optional<std::vector<MappedRegion>> read_memory_map();

// The name of the file that is mapped at `address`, or an empty string if there is none. Unlike
// dladdr and dl_iterate_phdr, this takes no lock of the dynamic linker. For code in a file it
// takes only microseconds, except at the first call and for a library that was loaded since.
std::string file_mapped_at(const void* address);

}  // namespace offblas
