#pragma once

#include "cli/summary/trace_file.hpp"
#include "cli/summary/view.hpp"

namespace offblas::cli {

// Renders a summary as a self-contained HTML page, which loads no other file and runs no script.
// The page's body includes its style, so that it can also be embedded alone, as in a Jupyter
// notebook.
std::string render_html(const Summary& summary, const std::optional<Estimate>& estimate,
                        const std::optional<TraceFile>& trace);

// Draws a trace as HTML with two SVG timelines: one of all device calls, and one that zooms in on
// the longest call. It is defined in timeline.cpp.
std::string timeline_html(const TraceFile& trace);

// Escapes text for use inside an HTML element or attribute, and replaces its control characters.
std::string escape_html(std::string_view text);

}  // namespace offblas::cli
