#include "cli/summary/timeline.hpp"

#include <map>

#include "cli/summary/html.hpp"

namespace offblas::cli {
namespace {

constexpr int kLabelWidth = 210, kColumns = 750, kTrackHeight = 14, kMaxTracksShown = 48;

// A call's own span is only the ground for the others.
std::string colour_of(const TraceFile& trace, std::size_t activity) {
  if (trace.activities[activity] == "call") return "#8884";
  return fmt::format("hsl({} 65% {}%)", (210 + 137 * activity) % 360, 35 + 15 * (activity % 3));
}

// Each column of pixels shows the last span that touches it, so the size of the picture is bounded.
std::string picture_of(const TraceFile& trace, Seconds begin, Seconds end, std::size_t call) {
  std::map<std::uint16_t, std::vector<int>> columns;
  const auto column_of = [&](Seconds time) {
    return static_cast<int>(
        std::clamp((time - begin) / (end - begin) * kColumns, 0.0, kColumns - 1.0));
  };
  for (const bool is_background : {true, false}) {
    for (const TraceFile::Span& span : trace.spans) {
      if ((span.activity == call) != is_background || span.end < begin || span.start > end)
        continue;
      if (!columns.contains(span.track) && columns.size() == kMaxTracksShown) continue;
      std::vector<int>& track = columns.try_emplace(span.track, kColumns, -1).first->second;
      std::fill(&track[column_of(span.start)], &track[column_of(span.end)] + 1, span.activity);
    }
  }
  std::string shapes;
  int top = 0;
  for (const auto& [track, activities] : columns) {
    shapes += fmt::format(R"(<text y="{}">{}</text>)", top + 10, escaped(trace.tracks[track]));
    for (int left = 0, right = 0; left < kColumns; left = right) {
      while (right < kColumns && activities[right] == activities[left]) ++right;
      if (activities[left] < 0) continue;
      shapes += fmt::format(
          R"(<rect x="{}" y="{}" width="{}" height="{}" fill="{}"><title>{}</title></rect>)",
          kLabelWidth + left, top, right - left, kTrackHeight - 2,
          colour_of(trace, activities[left]), escaped(trace.activities[activities[left]]));
    }
    top += kTrackHeight;
  }
  return fmt::format(
      R"(<svg role="img" aria-label="timeline" viewBox="0 0 {0} {1}">{2}<text x="{3}" y="{4}">0</text>)"
      R"(<text x="{0}" y="{4}" text-anchor="end">{5}</text></svg>)"
      "\n",
      kLabelWidth + kColumns, top + 16, shapes, kLabelWidth, top + 12, duration(end - begin));
}

}  // namespace

std::string timeline_html(const TraceFile& trace) {
  using Span = TraceFile::Span;
  const auto call = static_cast<std::size_t>(std::ranges::find(trace.activities, "call") -
                                             trace.activities.begin());
  std::string html = R"(<p class="legend">)";
  for (std::size_t i = 0; i < std::min<std::size_t>(trace.activities.size(), 32); ++i) {
    html += fmt::format(R"(<span><i style="background:{}"></i>{}</span> )", colour_of(trace, i),
                        escaped(trace.activities[i]));
  }
  html += "</p>\n";
  const auto add = [&](const char* heading, Seconds begin, Seconds end) {
    if (end > begin)
      html += fmt::format("<h3>{}</h3>\n{}", heading, picture_of(trace, begin, end, call));
  };
  add("All device calls", std::ranges::min(trace.spans, {}, &Span::start).start,
      std::ranges::max(trace.spans, {}, &Span::end).end);
  const Span longest = std::ranges::max(trace.spans, {}, [&](const Span& span) {
    return std::pair(span.activity == call, span.end - span.start);
  });
  add("The longest call", longest.start, longest.end);
  return html;
}

}  // namespace offblas::cli
