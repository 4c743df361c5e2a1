#include "cli/summary/html.hpp"

#include "system/text.hpp"

namespace offblas::cli {
namespace {

// The page's style sheet. It sets no text or background colour, so that the page follows the light
// or dark theme of a notebook that embeds it.
constexpr const char* kStyle = R"(<style>
.offblas { font: 14px/1.5 system-ui, sans-serif; max-width: 80em; margin: 1em auto; padding: 0 1em }
.offblas h1 { font-size: 1.7em; overflow-wrap: anywhere }
.offblas p { overflow-wrap: anywhere; margin: .4em 0 }
.offblas .table { overflow-x: auto; margin: .8em 0 }
.offblas table { border-collapse: collapse; width: 100%; table-layout: auto; font-size: inherit }
.offblas th, .offblas td { padding: .3em .7em; border-bottom: 1px solid #8884; text-align: right;
  white-space: nowrap; font-variant-numeric: tabular-nums }
.offblas .words { text-align: left; white-space: normal }
.offblas th { white-space: normal }
.offblas td:first-child { white-space: nowrap }
.offblas .bar { display: flex; width: 10em; height: .9em; background: #8882 }
.offblas .device { background: #2a7de1 }
.offblas .host { background: #e8912d }
.offblas .outside { background: #8b8f98 }
.offblas .legend span { display: inline-block; margin-right: .8em }
.offblas .legend i { display: inline-block; width: .8em; height: .8em; margin-right: .3em }
.offblas svg { width: 100%; font-size: 10px }
.offblas svg text { fill: currentColor }
</style>
)";

// Explains the bars in the tables of routines.
constexpr const char* kBarLegend =
    R"(<p class="legend"><span><i class="device"></i>on the device (GPU)</span> )"
    R"(<span><i class="host"></i>in BLAS or LAPACK on the host (CPU)</span> )"
    R"(<span><i class="outside"></i>the program's other work, which offblas cannot speed up</span></p>)"
    "\n";

// Escapes a sentence, and sets each command between a pair of backticks as code.
std::string sentence_html(const std::string& sentence) {
  std::string html = escape_html(sentence);
  for (std::size_t open = html.find('`'), close = 0; open != std::string::npos;
       open = html.find('`', close)) {
    close = html.find('`', open + 1);
    if (close == std::string::npos) break;
    html.replace(close, 1, "</code>").replace(open, 1, "<code>");
  }
  return html;
}

// Renders each line as an HTML paragraph that begins with a capital letter.
std::string paragraphs_of(const std::vector<std::string>& lines) {
  std::string html;
  for (std::string line : lines) {
    line[0] = static_cast<char>(std::toupper(line[0]));
    html += "<p>" + sentence_html(line) + "</p>\n";
  }
  return html;
}

// Renders one table row, whose cells are `tag` elements ("th" or "td"). `bar`, unless empty, is
// ready HTML for an extra cell after the names, which holds the time bar or its heading.
std::string row_html(const char* tag, const std::vector<std::string>& cells,
                     std::size_t name_columns, const std::string& bar) {
  std::string html = "<tr>";
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const bool is_text = i < name_columns || i + 1 == cells.size();
    html += fmt::format("<{0}{1}>{2}</{0}>", tag, is_text ? R"( class="words")" : "",
                        escape_html(cells[i]));
    if (i + 1 == name_columns && !bar.empty())
      html += fmt::format(R"(<{0} class="words">{1}</{0}>)", tag, bar);
  }
  return html + "</tr>\n";
}

std::string section_html(const char* heading, const Section& section) {
  double largest_share = 0;
  for (const Row& row : section.rows)
    largest_share = std::max(largest_share, row.device_share + row.host_share + row.outside_share);
  const bool has_bars = largest_share > 0;
  // Converts a share of the wall time to a bar's width in percent. Calls that ran in parallel can
  // have a share above one, and all bars then shrink so that the longest fits.
  const double scale = 100 / std::max(1.0, largest_share);
  std::string table =
      row_html("th", section.headings, section.name_columns, has_bars ? "part of the run" : "");
  for (const Row& row : section.rows) {
    table += row_html(
        "td", row.cells, section.name_columns,
        has_bars ? fmt::format(
                       R"(<div class="bar"><div class="device" style="width:{:.1f}%"></div>)"
                       R"(<div class="host" style="width:{:.1f}%"></div>)"
                       R"(<div class="outside" style="width:{:.1f}%"></div></div>)",
                       scale * row.device_share, scale * row.host_share, scale * row.outside_share)
                 : "");
  }
  return fmt::format("<h2>{}</h2>\n{}{}<div class=\"table\"><table>\n{}</table></div>\n{}", heading,
                     paragraphs_of(section.lines_before), has_bars ? kBarLegend : "", table,
                     paragraphs_of(section.lines_after));
}

// Builds the page's table of processes, which lists only the first few hundred of a large job.
Section process_section(const Summary& summary) {
  constexpr std::size_t kMaxRows = 256;
  Section section{.headings = process_headings()};
  const std::size_t count = summary.processes.size();
  for (std::size_t i = 0; i < std::min(count, kMaxRows); ++i)
    section.rows.push_back(row_of(summary.processes[i]));
  if (count > kMaxRows)
    section.lines_after.push_back(
        fmt::format("`offblas report` lists the other {} too.", count - kMaxRows));
  return section;
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char letter : printable(text)) {
    const bool is_special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    html += is_special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string{letter};
  }
  return html;
}

std::string render_html(const Summary& summary, const std::optional<Estimate>& estimate,
                        const std::optional<TraceFile>& trace) {
  const std::string title =
      "offblas profile" + (summary.program.empty() ? "" : " of " + escape_html(summary.program));
  std::string body =
      "<h1>" + title + "</h1>\n" +
      section_html("Where the time went",
                   measured_section(summary, {.has_estimate = estimate.has_value()}));
  if (estimate) body += section_html("With another GPU", estimate_section(summary, *estimate));
  if (const Section sizes = sizes_section(summary); !sizes.rows.empty())
    body += section_html("Sizes of the matrices", sizes);
  if (trace) body += "<h2>Timeline</h2>\n" + timeline_html(*trace);
  if (summary.processes.size() > 1) body += section_html("Processes", process_section(summary));
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title>
</head>
<body>
<div class="offblas tex2jax_ignore mathjax_ignore">
{}{}</div>
</body>
</html>
)",
                     title, kStyle, body);
}

}  // namespace offblas::cli
