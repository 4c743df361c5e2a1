#include <fmt/format.h>

#include "bench/measurements.hpp"

namespace offblas::bench {
namespace {

void print_line(const std::string& label, const std::string& contender, const std::string& rest) {
  fmt::print("{:<26} {:<10}{}\n", label, contender, rest);
  std::fflush(stdout);
}

// A contender's time and speed, and how many times as fast offblas is.
std::string speed_columns(const Json& entry, const std::string& contender, const char* time_key) {
  const double seconds = entry["contenders"][contender][time_key];
  const double tflops = entry["flops"].get<double>() / seconds / 1e12;
  const Json& ours = entry["contenders"]["offblas"];
  const bool is_compared = contender != "offblas" && ours.contains(time_key);
  const std::string speedup =
      is_compared ? fmt::format("{:.2f}x", seconds / ours[time_key].get<double>()) : "";
  return fmt::format("{:>10.2f}{:>9.3f}{:>9}", seconds * 1e3, tflops, speedup);
}

// Prints a line for each contender: its failure, or else what `complete_line` makes of its result
// and its speed columns. Only the first line names the case.
void print_contenders(const Json& entry, const char* time_key, const auto& complete_line) {
  std::string label = entry["case"];
  for (const auto& [name, result] : entry["contenders"].items()) {
    const auto failure = failure_of(result);
    print_line(
        std::exchange(label, ""), name,
        failure ? "  " + *failure : complete_line(result, speed_columns(entry, name, time_key)));
  }
}

}  // namespace

void print_machine(const Json& machine) {
  if (const auto failure = failure_of(machine)) return fmt::print("Device {}\n", *failure);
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
