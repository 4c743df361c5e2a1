#include "cli/summary/text.hpp"

#include "system/text.hpp"

namespace offblas::cli {
namespace {

std::string line_of(const std::string& text) {
  return printable(text.substr(0, text.find_last_not_of(' ') + 1)) + "\n";
}

std::string line_of(const std::vector<std::string>& cells, const std::vector<std::size_t>& widths) {
  std::string line = fmt::format("  {:<{}}", cells.front(), widths.front());
  for (std::size_t i = 1; i + 1 < cells.size(); ++i)
    line += fmt::format("  {:>{}}", cells[i], widths[i]);
  return line_of(line + "  " + cells.back());
}

}  // namespace

std::string text_of(const Section& section) {
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < section.headings.size(); ++i) {
    widths.push_back(section.headings[i].size());
    for (const Row& row : section.rows) widths[i] = std::max(widths[i], row.cells[i].size());
  }
  std::string text;
  for (const std::string& line : section.lines_before) text += line_of("offblas: " + line);
  text += line_of(section.headings, widths);
  for (const Row& row : section.rows) text += line_of(row.cells, widths);
  for (const std::string& line : section.lines_after) text += line_of(line);
  return text;
}

void print_processes(const Summary& summary) {
  const std::vector<std::size_t> widths{12, 12, 10, 9, 9, 6};
  fmt::print("{}", line_of(process_headings(), widths));
  for (const ProcessSummary& process : summary.processes)
    fmt::print("{}", line_of(row_of(process).cells, widths));
}

}  // namespace offblas::cli
