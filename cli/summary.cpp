#include "cli/summary.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

namespace offblas::cli {

std::string summarize(const std::string& report_lines) {
  struct Calls {
    std::uint64_t on_device = 0, on_host = 0;
    double device_seconds = 0, host_seconds = 0;
  };
  std::map<std::string, Calls> routines;
  std::set<std::string> devices;
  std::uint64_t faults = 0;
  double saved_seconds = 0;
  std::istringstream lines(report_lines);
  for (std::string line; std::getline(lines, line);) {
    try {
      const auto report = nlohmann::json::parse(line);
      for (const auto& [name, calls] : report.at("routines").items()) {
        routines[name].on_device += calls.at("device_calls").get<std::uint64_t>();
        routines[name].on_host += calls.at("host_calls").get<std::uint64_t>();
        routines[name].device_seconds += calls.value("device_seconds", 0.0);
        routines[name].host_seconds += calls.value("host_seconds", 0.0);
        saved_seconds += calls.value("saved_seconds", 0.0);
      }
      faults += report.at("faults").get<std::uint64_t>();
      if (report.at("device").is_string()) devices.insert(report["device"].get<std::string>());
    } catch (const nlohmann::json::exception&) {
      continue;  // A process was killed in mid-line.
    }
  }
  if (routines.empty()) return "offblas: no BLAS calls were reported\n";

  std::string text = devices.empty() ? "offblas: no device was used (OFFBLAS_LOG=calls says why)"
                                     : fmt::format("offblas: device {}", fmt::join(devices, ", "));
  if (faults > 0) text += fmt::format("; {} device fault{}", faults, faults == 1 ? "" : "s");
  text += fmt::format("\n  {:<20} {:>12} {:>12} {:>10} {:>10}\n", "routine", "device calls",
                      "host calls", "device s", "host s");
  for (const auto& [name, calls] : routines) {
    text += fmt::format("  {:<20} {:>12} {:>12} {:>10.3f} {:>10.3f}\n", name, calls.on_device,
                        calls.on_host, calls.device_seconds, calls.host_seconds);
  }
  if (!devices.empty())
    text += fmt::format("  estimated time {}: {:.3f} s\n", saved_seconds < 0 ? "lost" : "saved",
                        std::abs(saved_seconds));
  return text;
}

}  // namespace offblas::cli
