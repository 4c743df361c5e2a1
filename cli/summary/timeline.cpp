#include <map>

#include "cli/summary/html.hpp"

namespace offblas::cli {
namespace {

// The timeline's layout in SVG pixels: the width of the threads' labels, the width of the time
// axis, and the height of a track (one thread's row). Tracks beyond kMaxTracksShown are left out.
constexpr int kLabelWidth = 210, kColumns = 750, kTrackHeight = 14, kMaxTracksShown = 48;

// Returns the CSS colour for an activity. The span of a whole BLAS call is a translucent grey,
// since it is only the background for the steps within the call. The others get well-separated
// hues.
std::string colour_of(const TraceFile& trace, std::size_t activity) {
  if (trace.activities[activity] == "call") return "#8884";
  return fmt::format("hsl({} 65% {}%)", (210 + 137 * activity) % 360, 35 + 15 * (activity % 3));
}

// Says in plain words what an activity is. One that needs no explanation keeps its name.
std::string explained(const std::string& activity) {
  static const std::map<std::string, std::string> meanings{
      {"call", "a whole BLAS or LAPACK call"},
      {"copy in", "reading the program's matrices"},
      {"copy out", "writing the result"},
      {"check", "verifying the result on the host"},
      {"first touch", "allocating the result's pages"},
      {"upload", "transfer to the device"},
      {"download", "transfer from the device"},
      {"pack", "arranging matrices for the multiply"},
      {"emulate", "multiplying on int8 units"},
      {"reduce", "adding up partial products"},
      {"triangle", "triangular blocks"},
      {"copy", "within the device"},
      {"panel", "factorising a few columns"},
      {"laswp", "swapping rows"},
      {"gemv", "matrix times vector"},
      {"checksum", "sums for verifying the result"}};
  const auto meaning = meanings.find(activity);
  return meaning != meanings.end() ? activity + ": " + meaning->second : activity;
}

// Draws the trace from `begin` to `end` as an SVG with one row for each thread. Each column of
// pixels shows only the last span that touches it, so the SVG's size is bounded however many spans
// there are. `call_activity` is the index of the activity "call", whose spans are drawn behind the
// others.
std::string timeline_svg(const TraceFile& trace, Seconds begin, Seconds end,
                         std::size_t call_activity) {
  // For each track, the activity that each column of pixels shows, or -1 for none.
  std::map<std::uint16_t, std::vector<int>> columns;
  const auto column_of = [&](Seconds time) {
    return static_cast<int>(
        std::clamp((time - begin) / (end - begin) * kColumns, 0.0, kColumns - 1.0));
  };
  for (const bool is_background : {true, false}) {
    for (const TraceFile::Span& span : trace.spans) {
      if ((span.activity == call_activity) != is_background || span.end < begin || span.start > end)
        continue;
      if (!columns.contains(span.track) && columns.size() == kMaxTracksShown) continue;
      std::vector<int>& track = columns.try_emplace(span.track, kColumns, -1).first->second;
      std::fill(&track[column_of(span.start)], &track[column_of(span.end)] + 1, span.activity);
    }
  }
  std::string shapes;
  int top = 0;
  for (const auto& [track, activities] : columns) {
    shapes += fmt::format(R"(<text y="{}">{}</text>)", top + 10, escape_html(trace.tracks[track]));
    // Draw one rectangle for each run of adjacent columns that show the same activity.
    for (int left = 0, right = 0; left < kColumns; left = right) {
      while (right < kColumns && activities[right] == activities[left]) ++right;
      if (activities[left] < 0) continue;
      shapes += fmt::format(
          R"(<rect x="{}" y="{}" width="{}" height="{}" fill="{}"><title>{}</title></rect>)",
          kLabelWidth + left, top, right - left, kTrackHeight - 2,
          colour_of(trace, activities[left]), escape_html(trace.activities[activities[left]]));
    }
    top += kTrackHeight;
  }
  return fmt::format(
      R"(<svg role="img" aria-label="timeline" viewBox="0 0 {0} {1}">{2}<text x="{3}" y="{4}">0</text>)"
      R"(<text x="{0}" y="{4}" text-anchor="end">{5}</text></svg>)"
      "\n",
      kLabelWidth + kColumns, top + 16, shapes, kLabelWidth, top + 12,
      format_duration(end - begin));
}

}  // namespace

std::string timeline_html(const TraceFile& trace) {
  using Span = TraceFile::Span;
  const auto call_activity = static_cast<std::size_t>(std::ranges::find(trace.activities, "call") -
                                                      trace.activities.begin());
  std::string html =
      "<p>Each row is a thread or a queue of the device, and time runs from left to right. The "
      "colours show what each was doing.</p>\n"
      R"(<p class="legend">)";
  for (std::size_t i = 0; i < std::min<std::size_t>(trace.activities.size(), 32); ++i) {
    html += fmt::format(R"(<span><i style="background:{}"></i>{}</span> )", colour_of(trace, i),
                        escape_html(explained(trace.activities[i])));
  }
  html += "</p>\n";
  const auto add = [&](const char* heading, Seconds begin, Seconds end) {
    if (end > begin)
      html +=
          fmt::format("<h3>{}</h3>\n{}", heading, timeline_svg(trace, begin, end, call_activity));
  };
  add("All device calls", std::ranges::min(trace.spans, {}, &Span::start).start,
      std::ranges::max(trace.spans, {}, &Span::end).end);
  const Span longest = std::ranges::max(trace.spans, {}, [&](const Span& span) {
    return std::pair(span.activity == call_activity, span.end - span.start);
  });
  add("The longest call", longest.start, longest.end);
  return html;
}

}  // namespace offblas::cli
