#pragma once

#include "cli/summary/advice.hpp"
#include "cli/summary/estimate.hpp"

// Turns a Summary into sentences and table cells, which text.hpp renders for a terminal and
// html.hpp as a web page. The strings may contain any text from a report, so a renderer must escape
// them.

namespace offblas::cli {

// One row of a summary's table, for a routine or a process.
struct Row {
  std::vector<std::string> cells;
  // The fractions of the wall time that the row spent on the device, on the host, and outside any
  // call. The HTML page draws them as a bar.
  double device_share = 0, host_share = 0, outside_share = 0;
};

// A table with lines of text before and after it. The first `name_columns` columns hold names, the
// last holds free text, and the columns between them hold numbers.
struct Section {
  std::vector<std::string> lines_before{};
  std::vector<std::string> headings;
  std::size_t name_columns = 1;
  std::vector<Row> rows{};
  std::vector<std::string> lines_after{};
};

// Builds the table of the routines' measured times, longest first, followed by advice.
Section measured_section(const Summary& summary, Occasion occasion);
// Builds the table of the routines' predicted times with another GPU, beside their measured times.
Section estimate_section(const Summary& summary, const Estimate& estimate);
// Builds the table of the sizes of call that took the most time. It has no rows if all calls were
// small.
Section sizes_section(const Summary& summary);

// The column headings of the table that has one row for each process.
std::vector<std::string> process_headings();
Row row_of(const ProcessSummary& process);

// Formats a time with three significant digits and a unit, such as "12.3 ms". A time of zero means
// that nothing was measured, and gives "-".
std::string format_duration(Seconds time);
// Formats `part` as a percentage of `whole`, or as "-" if either time is unknown.
std::string format_share(Seconds part, Seconds whole);
// Formats a ratio of speeds, such as "3.2x".
std::string format_factor(double factor);

}  // namespace offblas::cli
