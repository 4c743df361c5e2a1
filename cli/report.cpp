#include <filesystem>

#include "cli/commands.hpp"
#include "cli/summary/html.hpp"
#include "cli/summary/text.hpp"
#include "system/files.hpp"
#include "system/report_file.hpp"

namespace offblas::cli {
namespace {

// Loads the trace for the HTML page's timeline. `named` is the value of --trace, and failing to
// read that file is an error. Without --trace, the trace that the reports name is used if possible:
// it may have been deleted since the run, and the page then has no timeline.
std::optional<TraceFile> trace_for(const Summary& summary, const std::string& named,
                                   const Log& log) {
  if (!named.empty()) return TraceFile::read(named);
  try {
    if (std::error_code ignored; std::filesystem::exists(summary.trace_file, ignored))
      return TraceFile::read(summary.trace_file);
  } catch (const std::exception& error) {
    log.warn("leaving out the timeline: " + std::string(error.what()));
  }
  return std::nullopt;
}

}  // namespace

void merge_reports(ReportOptions options, bool as_json) {
  const Settings settings = settings_from_environment();
  std::optional<Forecast> forecast;
  if (!options.profile.empty()) forecast.emplace(settings, options.profile);
  // The HTML output file is given among the input reports, and is recognised only by its extension,
  // never by its position, so that a report cannot be overwritten by mistake.
  const auto is_page = [](const std::string& file) {
    return file.ends_with(".html") || file.ends_with(".htm");
  };
  std::string page;
  if (const auto named = std::ranges::find_if(options.files, is_page);
      options.as_html && named != options.files.end()) {
    page = *named;
    options.files.erase(named);
  }
  if (options.files.empty())
    throw std::runtime_error("name the reports too, as in --html " + page + " calls.jsonl");

  Summary summary;
  for (const std::string& file : options.files)
    for_each_report_line(file, settings.log, [&](std::string_view line) { summary.add(line); });
  if (summary.is_empty())
    throw std::runtime_error(
        "found no report lines; make some with OFFBLAS_REPORT=FILE offblas run -- PROGRAM");
  summary.finish();
  std::optional<Estimate> estimate;
  if (forecast) estimate.emplace(summary, *forecast);

  if (as_json) {
    summary.print_as_json(estimate ? Json{{"estimate", estimate->as_json()}} : Json::object());
  } else if (options.as_html) {
    const std::string html =
        render_html(summary, estimate, trace_for(summary, options.trace, settings.log));
    if (page.empty()) {
      fmt::print("{}", html);
    } else if (!replace_file(std::filesystem::weakly_canonical(std::filesystem::absolute(page)),
                             html, 0644)) {
      throw std::runtime_error("cannot write " + page + ": " + error_text(errno));
    }
  } else {
    fmt::print("{}\n",
               render_text(measured_section(summary, {.has_estimate = estimate.has_value()})));
    if (estimate) fmt::print("{}\n", render_text(estimate_section(summary, *estimate)));
    print_processes(summary);
  }
  if (std::fflush(stdout) != 0)
    throw std::runtime_error("cannot write the output: " + error_text(errno));
}

}  // namespace offblas::cli
