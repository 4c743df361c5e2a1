#include "cli/commands.hpp"
#include "cli/summary.hpp"
#include "system/report_file.hpp"
#include "system/settings.hpp"

namespace offblas::cli {

int merge_reports(const std::vector<std::string>& files, bool as_json) {
  const Log log = settings_from_environment().log;
  Summary summary;
  for (const std::string& file : files)
    for_each_report_line(file, log, [&](const std::string& line) { summary.add(line); });
  if (summary.is_empty())
    throw std::runtime_error(
        "found no report lines; make some with OFFBLAS_REPORT=FILE offblas run -- PROGRAM");
  as_json ? print_json(summary.as_json())
          : fmt::print("{}\n{}", summary.by_routine(), summary.by_process());
  return 0;
}

}  // namespace offblas::cli
