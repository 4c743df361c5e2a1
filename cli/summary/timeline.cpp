#include "cli/summary/timeline.hpp"

#include <filesystem>
#include <fstream>
#include <map>

#include "cli/summary/html.hpp"
#include "system/files.hpp"

namespace offblas::cli {
namespace {

using nlohmann::json;

constexpr int kLabelWidth = 210, kColumns = 750, kTrackHeight = 14, kMaxTracksShown = 48;

// Numbers things in the order in which they are first met.
template <class Key>
std::uint16_t number_of(const Key& key, std::map<Key, std::uint16_t>& known) {
  if (known.size() == UINT16_MAX) throw std::length_error("it has too many tracks or activities");
  return known.try_emplace(key, known.size()).first->second;
}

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

TraceFile TraceFile::read(const std::string& path) try {
  if (std::filesystem::file_size(path) > 256 << 20)
    throw std::length_error("it is larger than 256 MiB");
  std::ifstream file(path);
  if (!file) throw std::runtime_error(error_text(errno));
  TraceFile trace;
  using Thread = std::pair<Index, Index>;
  std::map<Thread, std::uint16_t> tracks;
  std::map<std::string, std::uint16_t> activities;
  std::map<Thread, std::string> names;
  // Each event is taken as it ends and then dropped, since a trace may be large.
  const auto take = [&](int depth, json::parse_event_t event, json& value) {
    if (depth > 4) throw std::invalid_argument("it is nested too deeply");
    if (depth != 1 || event != json::parse_event_t::object_end)
      return depth != 1 || event == json::parse_event_t::object_start;
    const Thread thread{value.at("pid"), value.at("tid")};
    const std::uint16_t track = number_of(thread, tracks);
    if (value.at("ph") == "M") {
      names[thread] = value.at("args").at("name").get<std::string>().substr(0, 64);
    } else if (const double start = value.at("ts"), length = value.at("dur");
               std::abs(start) < 1e18 && length >= 0 && length < 1e18) {
      const std::string name = value.at("name").get<std::string>().substr(0, 64);
      trace.spans.push_back(
          {start / 1e6, (start + length) / 1e6, track, number_of(name, activities)});
    }
    return false;
  };
  if (!json::parse(file, take).is_array() || trace.spans.empty())
    throw std::invalid_argument("it has no spans");
  trace.tracks.resize(tracks.size());
  for (const auto& [thread, index] : tracks)
    trace.tracks[index] = fmt::format("{} (pid {})", names[thread], thread.first);
  trace.activities.resize(activities.size());
  for (const auto& [name, index] : activities) trace.activities[index] = name;
  return trace;
} catch (const std::exception& error) {
  throw std::runtime_error("cannot read the trace " + path + ": " + error.what());
}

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
