#include "cli/summary/summary.hpp"

#include <bit>
#include <cmath>
#include <queue>

#include "cli/names/glossary.hpp"

namespace offblas::cli {
namespace {

// Reports are parsed as nlohmann::json, since ordered_json takes quadratic time for a large object.
using nlohmann::json;

// Limits that bound a summary's memory, whatever the report holds. Exceeding one is an error.
constexpr std::size_t kMaxProcesses = 2'000'000, kMaxPlaces = 100'000, kMaxRoutines = 1000;
// Limits on the size bins, host reasons and callers that are kept for one routine. Calls in further
// bins still count in the routine's totals, and are only missing from its breakdown.
constexpr std::size_t kMaxSizeBins = 1000, kMaxReasonBins = 100, kMaxCallers = 32;
constexpr std::size_t kMaxHostLibraries = 100, kLongestPath = 256;

// Returns the member `key` of a JSON object, or a JSON null if the object has no such member.
const json& field_at(const json& fields, const char* key) {
  static const json absent;
  if (!fields.is_object()) throw std::invalid_argument("expected an object");
  return fields.contains(key) ? fields[key] : absent;
}

// Rejects a report line unless `is_valid`, with a message that says what `key` should have held.
void require(bool is_valid, const char* key, const char* expectation) {
  if (!is_valid) throw std::invalid_argument(fmt::format("{} is no {}", key, expectation));
}

// Reads a non-negative integer from a report. With `is_optional`, a missing field reads as zero.
std::uint64_t count_at(const json& fields, const char* key, bool is_optional = false) {
  const json& value = field_at(fields, key);
  if (is_optional && value.is_null()) return 0;
  require(value.is_number_unsigned() && value < 1e15, key, "count");
  return value;
}

// Reads a time or a flop count from a report. A missing field reads as zero, because the reports of
// earlier releases lack some fields.
double number_at(const json& fields, const char* key) {
  const json& value = field_at(fields, key);
  if (value.is_null()) return 0;
  const bool may_be_negative = std::string_view(key) == "saved_seconds";
  require(
      value.is_number() && (may_be_negative || value >= 0) && std::abs(value.get<double>()) < 1e30,
      key, "number in range");
  return value;
}

// Reads an optional string of at most `longest` bytes from a report.
std::optional<std::string> text_at(const json& fields, const char* key, std::size_t longest = 256) {
  const json& value = field_at(fields, key);
  if (value.is_null()) return std::nullopt;
  require(value.is_string() && value.get_ref<const std::string&>().size() <= longest, key,
          "short text");
  return value;
}

// Reads a list of at most `most` numbers from a report. A missing field reads as an empty list.
template <class T>
std::vector<T> numbers_at(const json& fields, const char* key, std::size_t most) {
  const json& value = field_at(fields, key);
  if (value.is_null()) return {};
  require(value.is_array() && value.size() <= most, key, "short list");
  return value.get<std::vector<T>>();
}

// Parses one routine's entry in the "routines" object of a report line.
RoutineSummary routine_from(const json& fields) {
  RoutineSummary routine;
  routine.device_calls = count_at(fields, "device_calls");
  routine.host_calls = count_at(fields, "host_calls");
  routine.device_seconds = number_at(fields, "device_seconds");
  routine.host_seconds = number_at(fields, "host_seconds");
  routine.saved_seconds = number_at(fields, "saved_seconds");
  routine.emulated_calls = count_at(fields, "emulated_calls", /*is_optional=*/true);
  routine.blocked_calls = count_at(fields, "blocked_calls", /*is_optional=*/true);
  routine.resident_calls = count_at(fields, "resident_calls", /*is_optional=*/true);
  routine.unwatched_seconds = number_at(fields, "unwatched_seconds");
  for (const auto& [reason, sum] : field_at(fields, "host_reasons").items())
    routine.host_reasons[reason.substr(0, 64)] = {count_at(sum, "calls"),
                                                  number_at(sum, "seconds")};
  const json& callers = field_at(fields, "callers");
  for (const auto& caller : callers.items())
    routine.callers[caller.key().substr(0, kLongestPath)] =
        number_at(callers, caller.key().c_str());
  for (const json& bin : field_at(fields, "sizes")) {
    const SizeBin size{
        {}, text_at(bin, "flags", 4).value_or(""), numbers_at<Index>(bin, "sizes", 3)};
    std::uint32_t key = 0;
    for (const Index each : size.sizes)
      key = key << 8 | static_cast<std::uint32_t>(std::bit_width(static_cast<std::uint64_t>(each)));
    routine.size_bins.try_emplace({key, size.flags}, size)
        .first->second.add({count_at(bin, "calls"), number_at(bin, "host_seconds"),
                            number_at(bin, "flops"),
                            count_at(bin, "repeated_calls", /*is_optional=*/true),
                            count_at(bin, "repeated_matrices", /*is_optional=*/true)});
  }
  return routine;
}

// Parses the "host_libraries" of one routine, and adds them to `libraries`.
void add_host_libraries(const json& fields, const std::string& routine, const std::string& node,
                        std::map<std::string, HostLibrary>& libraries) {
  constexpr std::uint64_t kMostThreads = 1 << 16;
  for (const json& each : field_at(fields, "host_libraries")) {
    const std::uint64_t threads =
        std::clamp<std::uint64_t>(count_at(each, "threads"), 1, kMostThreads);
    libraries[text_at(each, "path", 4096).value_or("")].add(
        {.seconds = number_at(each, "seconds"),
         .has_wide_integers = count_at(each, "integer_bits") == 64,
         .best = {.routine = routine,
                  .node = node,
                  .sizes = numbers_at<Index>(each, "sizes", 3),
                  .threads = static_cast<int>(threads),
                  .flops_rate = number_at(each, "best_flops_per_second")}});
  }
}

// Adds each bin of the map `from` to the bin with the same key in `to`. A bin with a new key is
// dropped if `to` already has `most` bins.
template <class Bins>
void add_bins(const Bins& from, Bins& to, std::size_t most) {
  for (const auto& [key, bin] : from) {
    if (const auto known = to.find(key); known != to.end()) {
      if constexpr (std::is_same_v<typename Bins::mapped_type, Seconds>) {
        known->second += bin;
      } else {
        known->second.add(bin);
      }
    } else if (to.size() < most) {
      to.emplace(key, bin);
    }
  }
}

}  // namespace

void Tally::add(const Tally& other) {
  device_calls += other.device_calls;
  host_calls += other.host_calls;
  device_seconds += other.device_seconds;
  host_seconds += other.host_seconds;
  saved_seconds += other.saved_seconds;
}

Json Tally::as_json() const {
  return {{"device_calls", device_calls},
          {"host_calls", host_calls},
          {"device_seconds", device_seconds},
          {"host_seconds", host_seconds},
          {"saved_seconds", saved_seconds}};
}

void CallGroup::add(const CallGroup& other) {
  calls += other.calls;
  host_seconds += other.host_seconds;
  flops += other.flops;
  repeated_calls += other.repeated_calls;
  repeated_matrices += other.repeated_matrices;
}

void HostLibrary::add(const HostLibrary& other) {
  // Single precision is twice as fast as double in any library.
  const auto merit = [](const BestCall& call) {
    return call.flops_rate / call.threads / (is_double(call.precision()) ? 1 : 2);
  };
  seconds += other.seconds;
  has_wide_integers |= other.has_wide_integers;
  if (merit(other.best) > merit(best)) best = other.best;
}

void Summary::add(std::string_view line) {
  const json report = json::parse(line);
  ProcessSummary process;
  process.pid = report.at("pid");
  if (const json& rank = field_at(report, "rank"); !rank.is_null()) process.rank = rank.get<int>();
  process.faults = count_at(report, "faults");
  ProcessSummary::Place place{text_at(report, "node").value_or(""), text_at(report, "device", 1100),
                              numbers_at<int>(report, "device_indices", 64)};
  const std::optional<std::string> trace = text_at(report, "trace", 4096);
  const std::string own_program = text_at(report, "program", 512).value_or("");
  const Seconds started = number_at(report, "started"), wall = number_at(report, "wall_seconds");
  const Seconds overlapped = number_at(report, "overlapped_seconds");
  require(report.at("routines").is_object(), "routines", "object");
  std::vector<std::pair<std::string, RoutineSummary>> parsed_routines;
  std::map<std::string, HostLibrary> libraries;
  for (const auto& [name, fields] : report["routines"].items()) {
    require(name.size() <= 64, "a routine's name", "short text");
    parsed_routines.emplace_back(name, routine_from(fields));
    add_host_libraries(fields, name, place.node, libraries);
  }

  // Where threads made calls side by side, a second in calls was less than a second of wall time.
  Seconds in_calls = 0;
  for (const auto& [name, routine] : parsed_routines) in_calls += routine.seconds();
  const Seconds busy = std::max(0.0, in_calls - overlapped);

  // Only now that the whole line has proved valid is the summary changed.
  for (const auto& [name, routine] : parsed_routines) {
    if (routine.device_calls + routine.host_calls == 0) continue;  // It had only workspace queries.
    RoutineSummary& sum = routines[name];
    sum.add(routine);
    sum.emulated_calls += routine.emulated_calls;
    sum.blocked_calls += routine.blocked_calls;
    sum.resident_calls += routine.resident_calls;
    sum.unwatched_seconds += routine.unwatched_seconds;
    if (const Seconds spent = std::min(busy, wall); spent > 0) {
      sum.longest_in_one_process =
          std::max(sum.longest_in_one_process, spent * routine.seconds() / in_calls);
    }
    add_bins(routine.host_reasons, sum.host_reasons, kMaxReasonBins);
    add_bins(routine.size_bins, sum.size_bins, kMaxSizeBins);
    add_bins(routine.callers, sum.callers, kMaxCallers);
    process.add(routine);
  }
  total_.add(process);
  add_bins(libraries, host_libraries, kMaxHostLibraries);
  if (program.empty() || process.seconds() > program_seconds_) {
    program = own_program;
    program_seconds_ = process.seconds();
  }
  if (place.device) devices.insert(*place.device);
  process.place = &*places_.insert(std::move(place)).first;
  faults += process.faults;
  if (trace) trace_file = *trace;
  if (wall > 0) lifetimes_.push_back({started, wall, std::min(1.0, busy / wall)});
  has_overlapping_calls_ |= busy > wall;
  processes.push_back(process);
  if (processes.size() > kMaxProcesses)
    throw std::length_error("there are more than 2,000,000 lines");
  if (places_.size() > kMaxPlaces)
    throw std::length_error("there are more than 100,000 nodes and devices");
  if (routines.size() > kMaxRoutines) throw std::length_error("there are more than 1,000 routines");
}

void Summary::finish() {
  const auto by_rank = [](const auto& a, const auto& b) { return a.rank < b.rank; };
  if (!std::ranges::is_sorted(processes, by_rank)) std::ranges::stable_sort(processes, by_rank);
  std::ranges::sort(lifetimes_, {}, &Lifetime::started);
  // The wall time is the length of the union of the processes' lifetimes. Times are taken relative
  // to the earliest start, so that a short lifetime is not rounded away when added to a large
  // timestamp. `running` has each process's busy share and its end, with the busiest on top.
  std::priority_queue<std::pair<double, Seconds>> running;
  Seconds time = 0;
  const auto advance_to = [&](Seconds goal) {
    while (!running.empty() && time < goal) {
      const auto [busy_share, end] = running.top();
      const Seconds next = std::clamp(end, time, goal);
      wall_seconds += next - time;
      busy_seconds += busy_share * (next - time);
      time = next;
      if (end <= goal) running.pop();
    }
    time = goal;
  };
  for (const auto& [started, length, busy_share] : lifetimes_) {
    advance_to(started - lifetimes_.front().started);
    running.emplace(busy_share, time + length);
  }
  advance_to(INFINITY);
}

std::optional<Seconds> Summary::outside_seconds() const {
  const Seconds outside = wall_seconds - busy_seconds;
  return outside > 0 && !has_overlapping_calls_ ? std::optional(outside) : std::nullopt;
}

std::size_t Summary::node_count() const {
  std::set<std::string_view> nodes;
  for (const ProcessSummary::Place& place : places_) nodes.insert(place.node);
  return std::max<std::size_t>(1, nodes.size());
}

std::vector<PackageTime> Summary::packages_of(const RoutineSummary& routine) const {
  // A package with several shared objects takes the role of the one with the most time.
  std::vector<PackageTime> packages;
  for (const auto* caller : longest_first(routine.callers, std::identity())) {
    const Package package = package_of(caller->first, program);
    auto known = std::ranges::find(packages, package.name,
                                   [](const PackageTime& each) { return each.package.name; });
    if (known == packages.end()) known = packages.insert(known, {package});
    known->seconds += caller->second;
  }
  std::ranges::stable_sort(packages, std::greater(), &PackageTime::seconds);
  return packages;
}

// The "processes" list is printed one entry at a time, because a JSON tree of millions of processes
// could exhaust the memory.
void Summary::print_as_json(const Json& further_fields) const {
  Json all{{"program", program.empty() ? Json() : Json(program)},
           {"devices", devices},
           {"faults", faults},
           {"wall_seconds", wall_seconds > 0 ? Json(wall_seconds) : Json()},
           {"outside_seconds", or_null(outside_seconds())},
           {"routines", Json::object()}};
  for (const auto& [name, routine] : routines) {
    Json& fields = all["routines"][name] = routine.as_json();
    fields["emulated_calls"] = routine.emulated_calls;
    fields["blocked_calls"] = routine.blocked_calls;
    fields["resident_calls"] = routine.resident_calls;
    fields["unwatched_seconds"] = routine.unwatched_seconds;
    fields["plain_name"] = plain_name(name);
    fields["packages"] = Json::object();
    for (const auto& [package, seconds] : packages_of(routine))
      fields["packages"][package.name] = seconds;
    fields["host_reasons"] = Json::object();
    for (const auto& [reason, sum] : routine.host_reasons)
      fields["host_reasons"][reason] = {{"calls", sum.calls}, {"seconds", sum.host_seconds}};
  }
  all.update(further_fields);
  // Print the object without its closing brace, so that the list of processes can follow in it.
  const std::string head = json_text(all, 2);
  fmt::print("{},\n  \"processes\": [", head.substr(0, head.rfind('\n')));
  const char* separator = "";
  for (const ProcessSummary& process : processes) {
    Json entry{{"pid", process.pid},
               {"node", process.place->node},
               {"rank", or_null(process.rank)},
               {"device", or_null(process.place->device)},
               {"device_indices", process.place->device_indices},
               {"faults", process.faults}};
    entry.update(process.as_json());
    fmt::print("{}\n    {}", std::exchange(separator, ","), json_text(entry));
  }
  fmt::print("\n  ]\n}}\n");
}

}  // namespace offblas::cli
