#include "cli/summary/text.hpp"

#include "system/text.hpp"

namespace offblas::cli {
namespace {

// Makes text into a line for a terminal: drops trailing spaces, replaces control characters and
// appends a newline.
std::string clean_line(const std::string& text) {
  return printable(text.substr(0, text.find_last_not_of(' ') + 1)) + "\n";
}

// Formats one table row: the first `name_columns` cells are aligned left, the numbers are aligned
// right, and the last cell is not padded.
std::string table_line(const std::vector<std::string>& cells,
                       const std::vector<std::size_t>& widths, std::size_t name_columns = 1) {
  std::string line;
  for (std::size_t i = 0; i + 1 < cells.size(); ++i)
    line += i < name_columns ? fmt::format("  {:<{}}", cells[i], widths[i])
                             : fmt::format("  {:>{}}", cells[i], widths[i]);
  return clean_line(line + "  " + cells.back());
}

}  // namespace

std::string render_text(const Section& section) {
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < section.headings.size(); ++i) {
    widths.push_back(section.headings[i].size());
    for (const Row& row : section.rows) widths[i] = std::max(widths[i], row.cells[i].size());
  }
  std::string text;
  for (const std::string& line : section.lines_before) text += clean_line("offblas: " + line);
  text += table_line(section.headings, widths, section.name_columns);
  for (const Row& row : section.rows) text += table_line(row.cells, widths, section.name_columns);
  for (const std::string& line : section.lines_after) text += clean_line(line);
  return text;
}

void print_processes(const Summary& summary) {
  const std::vector<std::size_t> widths{12, 12, 10, 9, 9, 6};
  fmt::print("{}", table_line(process_headings(), widths));
  for (const ProcessSummary& process : summary.processes)
    fmt::print("{}", table_line(row_of(process).cells, widths));
}

}  // namespace offblas::cli
