#pragma once

#include <optional>
#include <string_view>

#include "problem/shape.hpp"

namespace offblas {

// The reasons why writes to some memory cannot be watched.
enum class WatchObstacle : std::uint8_t {
  old_kernel,
  filtered,
  may_be_pinned,
  other_userfaultfd,
  not_private,
  absent_pages,
};

// The obstacle in words for the user, and what removes it.
const char* describe(WatchObstacle obstacle);
const char* remedy_for(WatchObstacle obstacle);

// What the process's descriptors and mappings say about watching a range of pages.
struct ProcessSurvey {
  // `own_userfaultfd` is the descriptor that offblas itself has open, or -1.
  static ProcessSurvey of(Range pages, int own_userfaultfd);

  std::optional<WatchObstacle> obstacle{};
  // The addresses of the whole mappings that hold the pages, and of any inaccessible ones that
  // border on them.
  Range mappings{};
};

// A numeric field of the calling thread's status in /proc, such as "VmPin". Nothing if it cannot be
// read.
std::optional<Index> status_field(std::string_view name);

}  // namespace offblas
