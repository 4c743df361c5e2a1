#include "bench/tables.hpp"

#include <fmt/format.h>

namespace offblas::bench {
namespace {

void print_line(const std::string& label, const std::string& contender, const std::string& rest) {
  fmt::print("{:<26} {:<10}{}\n", label, contender, rest);
  std::fflush(stdout);
}

// One line for each contender; `figures` gives the columns of those that have any.
void print_contenders(const Json& entry, const char* time_key,
                      const std::function<std::string(const Json&, const std::string&)>& figures) {
  std::string label = entry["case"];
  const Json& ours = entry["contenders"]["offblas"];
  for (const auto& [name, result] : entry["contenders"].items()) {
    std::string rest;
    if (result.contains(time_key)) {
      const double seconds = result[time_key];
      const bool compared = name != "offblas" && ours.contains(time_key);
      rest = figures(
          result,
          fmt::format(
              "{:>10.2f}{:>9.3f}{:>9}", seconds * 1e3,
              entry["flops"].get<double>() / seconds / 1e12,
              compared ? fmt::format("{:.2f}x", seconds / ours[time_key].get<double>()) : ""));
    } else {
      const char* key = result.contains("absent") ? "absent" : "error";
      rest = fmt::format("  {}: {}", key, result[key].get<std::string>());
    }
    print_line(std::exchange(label, ""), name, rest);
  }
}

}  // namespace

void print_machine(const Json& machine) {
  if (!machine.contains("device")) {
    fmt::print("Device: {}\n", machine.front().get<std::string>());
    return;
  }
  const auto rate = [&](const char* key) { return machine[key].get<double>() / 1e9; };
  fmt::print("Device: {} ({}), driver {}; {} host cores\n", machine["device"].get<std::string>(),
             machine["type"].get<std::string>(), machine["driver"].get<std::string>(),
             machine["cores"].get<int>());
  fmt::print("Pinned link {:.1f} GB/s up, {:.1f} down; memcpy on all cores {:.1f}\n", rate("up"),
             rate("down"), rate("memcpy"));
}

void print_on_device(const Json& entry, bool is_first) {
  if (is_first) print_line("\nOn the device ", " ", "        ms  TFLOP/s  we are");
  print_contenders(entry, "seconds", [](const Json& result, const std::string& columns) {
    return columns + "  " + result.value("kernel", "");
  });
}

void print_whole_call(const Json& entry, bool is_first) {
  if (is_first) print_line("\nWhole calls ", " ", "  first ms   warm ms  TFLOP/s  we are");
  print_contenders(entry, "warm_seconds", [](const Json& result, const std::string& columns) {
    std::string line = result.contains("first_seconds")
                           ? fmt::format("{:>10.1f}", result["first_seconds"].get<double>() * 1e3)
                           : std::string(10, ' ');
    line += columns;
    if (result.contains("residual"))
      line += fmt::format("  residual {:.1f}", result["residual"].get<double>());
    if (result.contains("tile")) line += fmt::format("  tile {}", result["tile"].get<int>());
    if (result.contains("device_calls")) {
      line += fmt::format("  calls {} device, {} host; {} faults; +{:.0f} MiB",
                          result["device_calls"].get<int>(), result["host_calls"].get<int>(),
                          result["faults"].get<int>(), result["extra_host_mib"].get<double>());
    }
    return line;
  });
}

}  // namespace offblas::bench
