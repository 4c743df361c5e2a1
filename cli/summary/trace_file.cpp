#include "cli/summary/trace_file.hpp"

#include <filesystem>
#include <fstream>
#include <map>

#include "cli/output.hpp"
#include "system/files.hpp"

namespace offblas::cli {
namespace {

using nlohmann::json;

// Numbers things in the order in which they are first met.
template <class Key>
std::uint16_t number_of(const Key& key, std::map<Key, std::uint16_t>& known) {
  if (known.size() == UINT16_MAX) throw std::length_error("it has too many tracks or activities");
  return known.try_emplace(key, known.size()).first->second;
}

// The parser holds a whole string or number in memory, and quotes it in an error message. This file
// ends the reading before one can grow large.
class ShortEventFile final : public std::filebuf {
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
  std::ptrdiff_t event_bytes_ = 0;  // To within one buffer.
};

// Takes the few fields that the timeline draws from each event, and builds no tree of the rest.
class EventReader final : public json::json_sax_t {
 public:
  explicit EventReader(ShortEventFile& file) : file_(file) {}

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
  bool number_integer(number_integer_t value) override {
    return take_number(static_cast<double>(value));
  }
  bool number_unsigned(number_unsigned_t value) override {
    return take_number(static_cast<double>(value));
  }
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
  static constexpr int kEventDepth = 2, kArgumentDepth = 3, kMaxDepth = 5;

  using Thread = std::pair<Index, Index>;  // Its process's id and its own.

  struct Event {
    Thread thread;
    bool is_metadata = false;  // Such an event names a thread, and is no span.
    std::string name, thread_name;
    std::optional<double> start_microseconds, microseconds;
  };

  bool descend() {
    if (++depth_ > kMaxDepth) throw std::invalid_argument("it is nested too deeply");
    key_.clear();
    return true;
  }

  bool take_number(double value) {
    if (depth_ != kEventDepth || std::abs(value) >= 1e18) return true;
    if (key_ == "pid") event_.thread.first = static_cast<Index>(value);
    if (key_ == "tid") event_.thread.second = static_cast<Index>(value);
    if (key_ == "ts") event_.start_microseconds = value;
    if (key_ == "dur" && value >= 0) event_.microseconds = value;
    return true;
  }

  void add(const Event& event) {
    const std::uint16_t track = number_of(event.thread, tracks_);
    if (event.is_metadata) {
      thread_names_[event.thread] = event.thread_name;
    } else if (event.start_microseconds && event.microseconds) {
      trace_.spans.push_back({.start = *event.start_microseconds / 1e6,
                              .end = (*event.start_microseconds + *event.microseconds) / 1e6,
                              .track = track,
                              .activity = number_of(event.name, activities_)});
    }
  }

  ShortEventFile& file_;
  int depth_ = 0;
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
  ShortEventFile file;
  if (file.open(path, std::ios::in) == nullptr) throw std::runtime_error(error_text(errno));
  std::istream stream(&file);
  EventReader reader(file);
  json::sax_parse(stream, &reader);
  return reader.finish();
} catch (const std::exception& error) {
  throw std::runtime_error("cannot read the trace " + path + ": " + error.what());
}

}  // namespace offblas::cli
