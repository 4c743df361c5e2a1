#include "cli/summary/trace_file.hpp"

#include <filesystem>
#include <fstream>
#include <map>

#include "cli/output.hpp"
#include "system/files.hpp"

namespace offblas::cli {
namespace {

using nlohmann::json;

// Returns the index of `key` in `known`. A new key gets the next free index, so keys are numbered
// in the order of their first appearance.
template <class Key>
std::uint16_t index_for(const Key& key, std::map<Key, std::uint16_t>& known) {
  if (known.size() == UINT16_MAX) throw std::length_error("it has too many tracks or activities");
  return known.try_emplace(key, known.size()).first->second;
}

// A file buffer that throws once more than 1 MiB has been read within a single trace event. The
// JSON parser holds a whole string or number in memory, and quotes it in error messages, so a
// damaged trace could otherwise make it use a great deal of memory.
class BoundedEventFile final : public std::filebuf {
 public:
  void begin_event() { event_bytes_ = 0; }

 protected:
  int_type underflow() override {
    if (event_bytes_ > 1 << 20) throw std::length_error("an event is longer than 1 MiB");
    const int_type next = std::filebuf::underflow();
    event_bytes_ += egptr() - gptr();
    return next;
  }

 private:
  // The bytes read since the current event began, accurate to within the size of one buffer.
  std::ptrdiff_t event_bytes_ = 0;
};

// A SAX handler that collects a trace's spans. It keeps only the few fields of each event that the
// timeline draws, and builds no JSON tree, since a trace can be very large.
class EventReader final : public json::json_sax_t {
 public:
  explicit EventReader(BoundedEventFile& file) : file_(file) {}

  // Returns the parsed trace, after filling in the names of its tracks and activities.
  TraceFile finish() {
    if (trace_.spans.empty()) throw std::invalid_argument("it has no spans");
    trace_.tracks.resize(tracks_.size());
    for (const auto& [thread, index] : tracks_)
      trace_.tracks[index] = fmt::format("{} (pid {})", thread_names_[thread], thread.first);
    trace_.activities.resize(activities_.size());
    for (const auto& [name, index] : activities_) trace_.activities[index] = name;
    return std::move(trace_);
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool number_integer(number_integer_t value) override { return take_number(value); }
  bool number_unsigned(number_unsigned_t value) override { return take_number(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    return take_number(value);
  }
  bool string(string_t& value) override {
    if (depth_ == kEventDepth && key_ == "ph") event_.is_metadata = value == "M";
    if (depth_ == kEventDepth && key_ == "name") event_.name = value.substr(0, 64);
    if (depth_ == kArgumentDepth && key_ == "name") event_.thread_name = value.substr(0, 64);
    return true;
  }
  bool key(string_t& name) override {
    key_ = name;
    return true;
  }
  bool start_array(std::size_t /*size*/) override { return descend(); }
  bool start_object(std::size_t /*size*/) override {
    if (depth_ == 0) throw std::invalid_argument("it is no list of events");
    return descend();
  }
  bool end_array() override {
    --depth_;
    return true;
  }
  bool end_object() override {
    if (depth_-- == kEventDepth) {
      add(std::exchange(event_, {}));
      file_.begin_event();
    }
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const json::exception& error) override {
    throw std::invalid_argument(std::string(error.what()).substr(0, 300));
  }

 private:
  // JSON nesting depths: the trace is a list (depth 1) of event objects (2), each of which may have
  // an "args" object (3). Nesting beyond kMaxDepth is rejected.
  static constexpr int kEventDepth = 2, kArgumentDepth = 3, kMaxDepth = 5;

  // Identifies a thread by its process ID and its thread ID.
  using Thread = std::pair<Index, Index>;

  // The fields that have been read so far of the current trace event.
  struct Event {
    Thread thread;
    // A metadata event ("ph": "M") gives a thread its name, and is not a span of time.
    bool is_metadata = false;
    std::string name, thread_name;
    // The span's start time and duration in microseconds, if the event gives them.
    std::optional<double> start_us, duration_us;
  };

  bool descend() {
    if (++depth_ > kMaxDepth) throw std::invalid_argument("it is nested too deeply");
    key_.clear();
    return true;
  }

  // Stores a number if it is one of the current event's fields that the timeline needs: the process
  // ID, the thread ID, the start time ("ts") or the duration ("dur").
  bool take_number(auto number) {
    const auto value = static_cast<double>(number);
    if (depth_ != kEventDepth || std::abs(value) >= 1e18) return true;
    if (key_ == "pid") event_.thread.first = static_cast<Index>(value);
    if (key_ == "tid") event_.thread.second = static_cast<Index>(value);
    if (key_ == "ts") event_.start_us = value;
    if (key_ == "dur" && value >= 0) event_.duration_us = value;
    return true;
  }

  void add(const Event& event) {
    const std::uint16_t track = index_for(event.thread, tracks_);
    if (event.is_metadata) {
      thread_names_[event.thread] = event.thread_name;
    } else if (event.start_us && event.duration_us) {
      trace_.spans.push_back({.start = *event.start_us / 1e6,
                              .end = (*event.start_us + *event.duration_us) / 1e6,
                              .track = track,
                              .activity = index_for(event.name, activities_)});
    }
  }

  BoundedEventFile& file_;
  int depth_ = 0;
  // The JSON key that was read last, to which the next value belongs.
  std::string key_;
  Event event_{};
  TraceFile trace_;
  std::map<Thread, std::uint16_t> tracks_;
  std::map<Thread, std::string> thread_names_;
  std::map<std::string, std::uint16_t> activities_;
};

}  // namespace

TraceFile TraceFile::read(const std::string& path) try {
  if (std::filesystem::file_size(path) > 256 << 20)
    throw std::length_error("it is larger than 256 MiB");
  BoundedEventFile file;
  if (file.open(path, std::ios::in) == nullptr) throw std::runtime_error(error_text(errno));
  std::istream stream(&file);
  EventReader reader(file);
  json::sax_parse(stream, &reader);
  return reader.finish();
} catch (const std::exception& error) {
  throw std::runtime_error("cannot read the trace " + path + ": " + error.what());
}

}  // namespace offblas::cli
