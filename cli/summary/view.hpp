#pragma once

#include "cli/summary/estimate.hpp"

// A summary in words and cells, the same for a terminal and for a page. They may hold any text from
// a report.

namespace offblas::cli {

struct Row {
  std::vector<std::string> cells;
  double device_share = 0, host_share = 0;  // Of the wall time, for a bar.
};

// Its first column is a name and its last is words. The others hold numbers.
struct Section {
  std::vector<std::string> lines_before;
  std::vector<std::string> headings;
  std::vector<Row> rows;
  std::vector<std::string> lines_after;
};

// The routines by their time, and what could be done about that on the host.
Section profile_of(const Summary& summary);
Section estimate_of(const Summary& summary, const Estimate& estimate);

std::vector<std::string> process_headings();
Row row_of(const ProcessSummary& process);

// Three digits and a unit. A time of zero was not taken.
std::string duration(Seconds time);

}  // namespace offblas::cli
