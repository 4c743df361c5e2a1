#pragma once

#include <functional>
#include <string>

#include "system/log.hpp"

namespace offblas {

// Visits the lines of a file that was written under OFFBLAS_REPORT. A line for which `visit` throws
// gets a warning. Throws if the file cannot be read.
void for_each_report_line(const std::string& path, const Log& log,
                          const std::function<void(const std::string&)>& visit);

}  // namespace offblas
