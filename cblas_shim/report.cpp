#include "cblas_shim/report.hpp"

#include <fcntl.h>

#include <nlohmann/json.hpp>

namespace offblas {

void Report::device_opened(const DeviceInfo& device) {
  const std::string* known = device_;
  if (known == nullptr || *known != device.name.str()) device_ = new std::string(device.name.str());
}

void Report::reset() {
  for (Calls& calls : calls_) calls.on_device = calls.on_host = 0;
  faults_ = 0;
  device_ = nullptr;
}

void Report::append_to(const std::string& path) const {
  using Json = nlohmann::ordered_json;
  Json routines = Json::object();
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    const std::uint64_t on_device = calls_[i].on_device;
    const std::uint64_t on_host = calls_[i].on_host;
    if (on_device + on_host == 0) continue;
    routines[kRoutineNames[i]] = {{"device_calls", on_device}, {"host_calls", on_host}};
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
