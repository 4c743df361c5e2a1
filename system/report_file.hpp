#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "system/log.hpp"

namespace offblas {

inline constexpr std::int64_t kLargestReportBytes = std::int64_t{4} << 30;
inline constexpr std::size_t kLongestReportLine = 1 << 20;

// Visits the lines of a file that was written under OFFBLAS_REPORT, from the byte `first` on. A
// line for which `visit` throws gets a warning, unless that is a std::length_error: such a one ends
// the reading. Throws too if the file cannot be read, or is past those limits.
void for_each_report_line(const std::string& path, const Log& log,
                          const std::function<void(std::string_view)>& visit,
                          std::int64_t first = 0);

}  // namespace offblas
