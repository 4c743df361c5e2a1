#pragma once

#include <string>

#include "cli/summary/trace_file.hpp"

namespace offblas::cli {

// Pictures in SVG, under headings: of all the spans, and of the longest call.
std::string timeline_html(const TraceFile& trace);

}  // namespace offblas::cli
