#include "cli/summary.hpp"

#include <cmath>

namespace offblas::cli {
namespace {

template <class T>
std::optional<T> unless_null(const Json& line, const char* key) {
  return line.contains(key) && !line[key].is_null() ? std::optional(line[key].get<T>())
                                                    : std::nullopt;
}

std::uint64_t count_at(const Json& fields, const std::string& key) {
  if (!fields.at(key).is_number_unsigned()) throw std::invalid_argument(key + " is no count");
  return fields[key];
}

std::string heading(const char* label) {
  return fmt::format("  {:<20} {:>12} {:>12} {:>10} {:>10}", label, "device calls", "host calls",
                     "device s", "host s");
}

}  // namespace

void Summary::Tally::add(const Tally& other) {
  device_calls += other.device_calls;
  host_calls += other.host_calls;
  device_seconds += other.device_seconds;
  host_seconds += other.host_seconds;
  saved_seconds += other.saved_seconds;
}

Json Summary::Tally::as_json() const {
  return {{"device_calls", device_calls},
          {"host_calls", host_calls},
          {"device_seconds", device_seconds},
          {"host_seconds", host_seconds},
          {"saved_seconds", saved_seconds}};
}

std::string Summary::Tally::row(const std::string& label) const {
  return fmt::format("  {:<20} {:>12} {:>12} {:>10.3f} {:>10.3f}", label, device_calls, host_calls,
                     device_seconds, host_seconds);
}

void Summary::add(const std::string& line) {
  const Json report = Json::parse(line, [](int depth, auto, auto&) {
    if (depth > 16) throw std::invalid_argument("it is nested too deeply");
    return true;
  });
  Process process{report.value("node", ""),
                  unless_null<int>(report, "rank"),
                  report.at("pid"),
                  unless_null<std::string>(report, "device"),
                  report.value("device_indices", std::vector<int>()),
                  count_at(report, "faults")};
  std::map<std::string, Tally> own;
  for (const auto& [name, calls] : report.at("routines").items()) {
    own[name] = {count_at(calls, "device_calls"), count_at(calls, "host_calls"),
                 calls.value("device_seconds", 0.0), calls.value("host_seconds", 0.0),
                 calls.value("saved_seconds", 0.0)};
  }
  for (const auto& [name, tally] : own) {
    routines_[name].add(tally);
    process.all.add(tally);
  }
  const auto by_rank = [](const Process& a, const Process& b) { return a.rank < b.rank; };
  processes_.insert(std::upper_bound(processes_.begin(), processes_.end(), process, by_rank),
                    process);
}

std::set<std::string> Summary::devices() const {
  std::set<std::string> names;
  for (const Process& process : processes_) {
    if (process.device) names.insert(*process.device);
  }
  return names;
}

std::uint64_t Summary::faults() const {
  std::uint64_t count = 0;
  for (const Process& process : processes_) count += process.faults;
  return count;
}

Json Summary::as_json() const {
  Json all{{"devices", devices()},
           {"faults", faults()},
           {"routines", Json::object()},
           {"processes", Json::array()}};
  for (const auto& [name, tally] : routines_) all["routines"][name] = tally.as_json();
  for (const Process& process : processes_) {
    Json entry{{"pid", process.pid},
               {"node", process.node},
               {"rank", or_null(process.rank)},
               {"device", or_null(process.device)},
               {"device_indices", process.device_indices},
               {"faults", process.faults}};
    entry.update(process.all.as_json());
    all["processes"].push_back(entry);
  }
  return all;
}

std::string Summary::by_routine() const {
  if (is_empty()) return "offblas: no BLAS calls were reported\n";
  const std::set<std::string> names = devices();
  std::string text = names.empty() ? "offblas: no device was used (OFFBLAS_LOG=calls says why)"
                                   : fmt::format("offblas: device {}", fmt::join(names, ", "));
  if (faults() > 0) text += fmt::format("; {} device fault{}", faults(), faults() == 1 ? "" : "s");
  text += "\n" + heading("routine") + "\n";
  double saved = 0;
  for (const auto& [name, tally] : routines_) {
    text += tally.row(name) + "\n";
    saved += tally.saved_seconds;
  }
  if (!names.empty())
    text += fmt::format("  estimated time {}: {:.3f} s\n", saved < 0 ? "lost" : "saved",
                        std::abs(saved));
  return text;
}

std::string Summary::by_process() const {
  std::string text = heading("process") + " faults  where\n";
  for (const Process& process : processes_) {
    text += process.all.row(process.rank ? fmt::format("rank {}", *process.rank)
                                         : fmt::format("pid {}", process.pid));
    text += fmt::format(" {:>6}  {}", process.faults, process.node);
    if (!process.device_indices.empty())
      text += fmt::format(", device {}", fmt::join(process.device_indices, " and "));
    text += "\n";
  }
  return text;
}

}  // namespace offblas::cli
