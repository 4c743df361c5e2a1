#include "cli/commands.hpp"
#include "cli/summary.hpp"
#include "settings/files.hpp"
#include "settings/settings.hpp"

namespace offblas::cli {

int merge_reports(const std::vector<std::string>& files, bool as_json) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;
  Summary summary;
  for (const std::string& file : files) {
    const auto text =
        file == "-" ? read_all(STDIN_FILENO, kMostBytes) : read_file(file, kMostBytes);
    if (!text)
      throw std::runtime_error("cannot read the report " + file + ": " + error_text(errno));
    int number = 0;
    for (const std::string& line : split(*text, '\n')) {
      ++number;
      try {
        if (!folded(line).empty()) summary.add(line);
      } catch (const std::exception& error) {
        Log().warn(fmt::format("passing over line {} of {}: {}", number, file, error.what()));
      }
    }
  }
  if (summary.is_empty())
    throw std::runtime_error(
        "found no report lines; make some with OFFBLAS_REPORT=FILE offblas run -- PROGRAM");
  as_json ? print_json(summary.as_json())
          : fmt::print("{}\n{}", summary.by_routine(), summary.by_process());
  return 0;
}

}  // namespace offblas::cli
