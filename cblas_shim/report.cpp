#include "cblas_shim/report.hpp"

#include <fcntl.h>

#include <nlohmann/json.hpp>

namespace offblas {

void Report::device_opened(const DeviceInfo& device) {
  const std::string name = device.name.str();
  for (const std::string* known = device_;
       known == nullptr || known->find(name) == std::string::npos;) {
    const auto* names = new std::string(known == nullptr ? name : *known + " + " + name);
    if (device_.compare_exchange_strong(known, names)) return;
    delete names;
  }
}

void Report::add_time(Routine routine, Side side, Seconds taken, Seconds saved) {
  tallies_[index_of(routine)].seconds[index_of(side)] += taken;
  tallies_[index_of(routine)].saved += saved;
}

void Report::append_to(const std::string& path) const {
  using Json = nlohmann::ordered_json;
  Json routines = Json::object();
  const auto in_microseconds = [](Seconds time) { return std::round(time * 1e6) / 1e6; };
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    const auto& [calls, seconds, saved] = tallies_[i];
    constexpr std::size_t kHost = index_of(Side::host), kDevice = index_of(Side::device);
    if (calls[kDevice] + calls[kHost] == 0) continue;
    Json shapes = Json::array();
    for (const auto& [m, n, k, count] : shapes_.of(static_cast<Routine>(i))) {
      shapes.push_back({{"m", m}, {"n", n}, {"k", k}, {"calls", count}});
    }
    routines[kRoutineNames[i]] = {{"device_calls", calls[kDevice].load()},
                                  {"host_calls", calls[kHost].load()},
                                  {"device_seconds", in_microseconds(seconds[kDevice])},
                                  {"host_seconds", in_microseconds(seconds[kHost])},
                                  {"saved_seconds", in_microseconds(saved)},
                                  {"shapes", shapes}};
  }
  if (routines.empty()) return;
  const std::string* device = device_;
  const Json line{{"pid", getpid()},
                  {"device", device != nullptr ? Json(*device) : Json()},
                  {"faults", faults_.load()},
                  {"routines", routines}};
  const std::string text = line.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  const Descriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666));
  if (!file || !write_whole(file.get(), text)) {
    throw std::runtime_error("cannot write OFFBLAS_REPORT=" + path + ": " + error_text(errno));
  }
}

}  // namespace offblas
