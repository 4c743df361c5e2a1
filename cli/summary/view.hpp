#pragma once

#include "cli/summary/estimate.hpp"

// Turns a Summary into sentences and table cells, which text.hpp renders for a terminal and
// html.hpp as a web page. The strings may contain any text from a report, so a renderer must escape
// them.

namespace offblas::cli {

// One row of a summary's table, for a routine or a process.
struct Row {
  std::vector<std::string> cells;
  // The fractions of the wall time that the row's calls spent on the device and on the host. The
  // HTML page draws them as a bar.
  double device_share = 0, host_share = 0;
};

// A table with lines of text before and after it. The first column holds a name, the last holds
// free text, and the columns between them hold numbers.
struct Section {
  std::vector<std::string> lines_before{};
  std::vector<std::string> headings;
  std::vector<Row> rows{};
  std::vector<std::string> lines_after{};
};

// Builds the table of the routines' measured times, longest first, followed by advice on the main
// reasons why calls stayed on the host.
Section measured_section(const Summary& summary);
// Builds the table of the routines' predicted times with another GPU, beside their measured times.
Section estimate_section(const Summary& summary, const Estimate& estimate);

// The column headings of the table that has one row for each process.
std::vector<std::string> process_headings();
Row row_of(const ProcessSummary& process);

// Formats a time with three significant digits and a unit, such as "12.3 ms". A time of zero means
// that nothing was measured, and gives "-".
std::string format_duration(Seconds time);

}  // namespace offblas::cli
