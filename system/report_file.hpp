#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "system/log.hpp"

namespace offblas {

// Limits in bytes on a report file (4 GiB) and on one of its lines (1 MiB). Larger input is
// refused.
inline constexpr std::int64_t kLargestReportBytes = std::int64_t{4} << 30;
inline constexpr std::size_t kLongestReportLine = 1 << 20;

// Calls `visit` with each non-blank line of a report file, as written under OFFBLAS_REPORT,
// starting at byte offset `first`. The path "-" means standard input. If `visit` throws, the line
// is skipped with a warning, except that a std::length_error ends the reading. Throws
// std::runtime_error in that case, and if the file cannot be read or exceeds the size limits.
void for_each_report_line(const std::string& path, const Log& log,
                          const std::function<void(std::string_view)>& visit,
                          std::int64_t first = 0);

}  // namespace offblas
