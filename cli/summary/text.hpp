#pragma once

#include "cli/summary/view.hpp"

namespace offblas::cli {

// For a terminal.
std::string text_of(const Section& section);
void print_processes(const Summary& summary);

}  // namespace offblas::cli
