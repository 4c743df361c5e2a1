#include "offload/dispatch/report.hpp"

#include <fcntl.h>
#include <sys/utsname.h>

#include <nlohmann/json.hpp>

#include "system/files.hpp"

namespace offblas {

void Report::device_opened(std::size_t index, const DeviceInfo& device) {
  static_assert(Channel::kMaxDevices <= 64);
  device_indices_ |= std::uint64_t{1} << index;
  const std::string name = device.name.str();
  for (const std::string* known = device_;
       known == nullptr || known->find(name) == std::string::npos;) {
    const auto* names = new std::string(known == nullptr ? name : *known + " + " + name);
    if (device_.compare_exchange_strong(known, names)) return;
    delete names;
  }
}

void Report::add_time(RoutineId id, Backend backend, Seconds taken, Seconds saved) {
  tallies_[id.index].seconds[index_of(backend)] += taken;
  tallies_[id.index].saved += saved;
}

void Report::append_to(const std::string& path, std::optional<int> rank) const {
  using Json = nlohmann::ordered_json;
  Json routines = Json::object();
  const auto in_microseconds = [](Seconds time) { return std::round(time * 1e6) / 1e6; };
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    const auto& [name, calls, seconds, saved, emulated] = tallies_[i];
    constexpr std::size_t kHost = index_of(Backend::host), kDevice = index_of(Backend::device);
    if (calls[kDevice] + calls[kHost] == 0) continue;
    Json shapes = Json::array();
    for (const auto& [m, n, k, count] : shapes_.of(i)) {
      shapes.push_back({{"m", m}, {"n", n}, {"k", k}, {"calls", count}});
    }
    routines[name.load()] = {{"device_calls", calls[kDevice].load()},
                             {"host_calls", calls[kHost].load()},
                             {"emulated_calls", emulated.load()},
                             {"device_seconds", in_microseconds(seconds[kDevice])},
                             {"host_seconds", in_microseconds(seconds[kHost])},
                             {"saved_seconds", in_microseconds(saved)},
                             {"shapes", shapes}};
  }
  if (routines.empty()) return;
  const std::string* device = device_;
  Json indices = Json::array();
  for (std::size_t index = 0; index < Channel::kMaxDevices; ++index) {
    if ((device_indices_ >> index & 1) != 0) indices.push_back(index);
  }
  utsname system{};
  uname(&system);
  const Json line{{"pid", getpid()},
                  {"node", system.nodename},
                  {"rank", rank ? Json(*rank) : Json()},
                  {"device", device != nullptr ? Json(*device) : Json()},
                  {"device_indices", indices},
                  {"faults", faults_.load()},
                  {"routines", routines}};
  const std::string text = line.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  const Descriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666));
  // On NFS, appends from several nodes overwrite each other unless they take turns.
  if (file) wait_for_lock(file.get(), LockOwner::process, 1);
  if (!file || !write_whole(file.get(), text)) {
    throw std::runtime_error("cannot write OFFBLAS_REPORT=" + path + ": " + error_text(errno));
  }
}

}  // namespace offblas
