#pragma once

#include <string>

namespace offblas::cli {

// A few lines on what ran where, from the report lines of any number of processes.
std::string summarize(const std::string& report_lines);

}  // namespace offblas::cli
