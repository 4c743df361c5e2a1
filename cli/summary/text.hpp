#pragma once

#include "cli/summary/view.hpp"

namespace offblas::cli {

// Renders a section of a summary as plain text with aligned columns, for a terminal.
std::string render_text(const Section& section);
// Prints a table with one row for each process to standard output. The columns have fixed widths,
// so that each row can be printed without holding the others in memory.
void print_processes(const Summary& summary);

}  // namespace offblas::cli
