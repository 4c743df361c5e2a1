#include "cli/summary.hpp"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

namespace offblas::cli {

std::string summarize(const std::string& report_lines) {
  struct Calls {
    std::uint64_t on_device = 0, on_host = 0;
  };
  std::map<std::string, Calls> routines;
  std::set<std::string> devices;
  std::uint64_t faults = 0;
  std::istringstream lines(report_lines);
  for (std::string line; std::getline(lines, line);) {
    try {
      const auto report = nlohmann::json::parse(line);
      for (const auto& [name, calls] : report.at("routines").items()) {
        routines[name].on_device += calls.at("device_calls").get<std::uint64_t>();
        routines[name].on_host += calls.at("host_calls").get<std::uint64_t>();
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
  text += fmt::format("\n  {:<20} {:>12} {:>12}\n", "routine", "device calls", "host calls");
  for (const auto& [name, calls] : routines) {
    text += fmt::format("  {:<20} {:>12} {:>12}\n", name, calls.on_device, calls.on_host);
  }
  return text;
}

}  // namespace offblas::cli
