#include "offload/transport/trace.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <map>

#include "system/files.hpp"

namespace offblas {
namespace {

// The label in the trace of each Activity, in the order of that enum.
constexpr std::array kActivityNames{"call",      "copy in", "copy out", "check", "first touch",
                                    "host work", "upload",  "download", "pack",  "multiply",
                                    "emulate",   "reduce",  "triangle", "copy",  "panel",
                                    "laswp",     "gemv",    "checksum"};
constexpr std::string_view kTraceEnding = "\n]\n";

// The id and name of the track (the row in a trace viewer) that shows a span. A host thread's track
// has its thread id. The device's queues and transfer directions get ids from 2^30 up, which no
// thread has.
std::pair<Index, std::string> track_of(const Span& span, std::size_t device) {
  if (span.activity < Activity::upload) return {span.track, "copy thread"};
  const Index first = (Index{1} << 30) + 100 * static_cast<Index>(device);
  if (span.activity > Activity::download)
    return {first + 2 + span.track, fmt::format("device {}: queue {}", device, span.track)};
  const bool is_up = span.activity == Activity::upload;
  return {first + (is_up ? 0 : 1),
          fmt::format("device {}: link {}", device, is_up ? "up" : "down")};
}

// Empties the timeline, and returns its spans and the names of their tracks as JSON trace events.
// Every event is preceded by a comma, so that the text can continue an existing array.
std::string take_json_events(Timeline& timeline, std::size_t device) {
  std::string text;
  std::map<Index, std::string> tracks;
  const pid_t process = getpid();
  const std::size_t count = std::min(timeline.count.exchange(0), Timeline::kMaxSpans);
  for (std::size_t i = 0; i < count; ++i) {
    const Span span = timeline.spans[i];
    const auto activity = static_cast<std::size_t>(span.activity);
    if (activity >= kActivityNames.size() || !std::isfinite(1e6 * (span.end - span.start)))
      continue;
    text += fmt::format(
        ",\n"
        R"({{"name":"{}","ph":"X","pid":{},"tid":{},"ts":{:.1f},"dur":{:.1f},)"
        R"("args":{{"bytes":{}}}}})",
        kActivityNames[activity], process, tracks.insert(track_of(span, device)).first->first,
        1e6 * span.start, 1e6 * (span.end - span.start), span.bytes);
  }
  for (const auto& [track, name] : tracks) {
    text += fmt::format(
        ",\n"
        R"({{"name":"thread_name","ph":"M","pid":{},"tid":{},"args":{{"name":"{}"}}}})",
        process, track, name);
  }
  return text;
}

}  // namespace

TraceScope::~TraceScope() {
  if (span_.start == 0) return;
  span_.end = now();
  span_.track = static_cast<pid_t>(syscall(SYS_gettid));
  timeline_.add(span_);
}

void append_trace(Timeline& timeline, std::size_t device, const std::string& path) {
  std::string text = take_json_events(timeline, device);
  if (text.empty()) return;
  const auto failure = [&](const std::string& cause) {
    return std::runtime_error("cannot write OFFBLAS_TRACE=" + path + ": " + cause);
  };
  const Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
  const off_t size = file && wait_for_lock(file.get(), LockOwner::descriptor, 1)
                         ? lseek(file.get(), 0, SEEK_END)
                         : -1;
  if (size < 0) throw failure(error_text(errno));
  // The file stays a valid JSON array: the new events overwrite its closing bracket, and end with a
  // new one.
  const std::string_view old_ending = size == 0 ? "" : kTraceEnding;
  const off_t last = size - std::ssize(old_ending);
  if (size == 0) {
    text.front() = '[';
  } else {
    if (lseek(file.get(), last, SEEK_SET) < 0 ||
        read_all(file.get(), kTraceEnding.size()) != kTraceEnding)
      throw failure("it holds something other than a trace");
    lseek(file.get(), last, SEEK_SET);
  }
  if (!write_whole(file.get(), text.append(kTraceEnding))) {
    const int cause = errno;
    // If the write fell short, as on a full disk, restore the old end of the file. A trace that is
    // cut off could be neither read nor continued.
    if (ftruncate(file.get(), size) == 0 && lseek(file.get(), last, SEEK_SET) == last)
      write_whole(file.get(), old_ending);
    throw failure(error_text(cause));
  }
  // Unlock explicitly: closing the file would not release the lock if a forked child still has the
  // descriptor.
  unlock_descriptor(file.get());
}

}  // namespace offblas
