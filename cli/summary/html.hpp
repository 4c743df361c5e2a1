#pragma once

#include "cli/summary/timeline.hpp"
#include "cli/summary/view.hpp"

namespace offblas::cli {

// One page that loads nothing and runs no script. Its body also stands alone, as in a notebook.
std::string page_of(const Summary& summary, const std::optional<Estimate>& estimate,
                    const std::optional<TraceFile>& trace);

// As text, within an element or an attribute.
std::string escaped(std::string_view text);

}  // namespace offblas::cli
