#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "heuristics/device_choice.hpp"
#include "heuristics/missing_device.hpp"
#include "offload/transport/running_worker.hpp"
#include "offload/transport/worker_connection.hpp"
#include "offload/transport/worker_launch.hpp"
#include "system/clock.hpp"
#include "system/machine.hpp"
#include "tuning_db/database.hpp"

namespace offblas::cli {
namespace {

// A running shared worker (the process that drives a device for several programs), with the socket
// address at which it was found.
struct ListedWorker : RunningWorker {
  std::string address;
};

// Finds this user's running shared workers. If OFFBLAS_HOME is set, finds only the workers that
// were started for that folder.
std::vector<ListedWorker> shared_workers(const Settings& settings) {
  const char* home = secure_getenv("OFFBLAS_HOME");
  const bool has_home = home != nullptr && *home != '\0';
  std::vector<ListedWorker> workers;
  for (const std::string& address :
       socket_addresses_with_prefix(has_home ? address_prefix(settings) : address_prefix())) {
    if (const auto worker = ask_worker(address, /*milliseconds=*/1000);
        worker && worker->process > 1)
      workers.push_back({*worker, address});
  }
  return workers;
}

// Sends `signal` to all `processes`, and waits up to `timeout` for them to end. Those that have
// ended are removed from the list, so the survivors remain in it.
void signal_and_wait(std::vector<pid_t>& processes, int signal, Seconds timeout) {
  for (const pid_t process : processes) kill(process, signal);
  for (const Seconds end = now() + timeout; !processes.empty() && now() < end; usleep(5000))
    std::erase_if(processes, has_ended);
}

// Starts a worker process to ask the OpenCL drivers for their devices. If OpenCL is unavailable,
// warns and returns an empty list.
std::vector<DeviceInfo> find_devices(const Settings& settings) {
  try {
    const auto worker = start_worker(settings);
    if (const auto warning = worker->take_warning()) settings.log.warn(*warning);
    return worker->devices();
  } catch (const NoDevice& absence) {
    settings.log.warn(absence.what());
    return {};
  }
}

// Lists a worker's client processes as JSON. `board` is the worker's status in shared memory.
Json describe_clients(const Board& board) {
  Json list = Json::array();
  for (const Board::Client& client : board.clients()) {
    const pid_t process = client.process;
    if (process == 0) continue;
    const std::string name = read_file(fmt::format("/proc/{}/comm", process), 100).value_or("");
    list.push_back({{"pid", process},
                    {"name", name.substr(0, name.find('\n'))},
                    {"device_bytes", client.device_bytes.load()}});
  }
  return list;
}

// Lists as JSON the shared workers that serve the device with this index. A worker's address ends
// in its device's index, but a worker started in another environment may number the devices
// differently, so the device's name must agree too. A worker that is of another build, or does not
// answer, has null for its clients and its pinned memory.
Json describe_workers(const std::vector<ListedWorker>& workers, std::size_t index,
                      const DeviceInfo& device) {
  Json list = Json::array();
  for (const ListedWorker& worker : workers) {
    const Board* board = worker.board.get();
    if (!worker.address.ends_with("/" + std::to_string(index)) ||
        (board != nullptr && board->is_open != 0 && board->device.name != device.name))
      continue;
    list.push_back({{"pid", worker.process},
                    {"pinned_bytes", board != nullptr ? Json(board->pinned_bytes.load()) : Json()},
                    {"clients", board != nullptr ? describe_clients(*board) : Json()}});
  }
  return list;
}

// Prints the JSON list from describe_workers as indented lines under a device's entry.
void print_workers(const Json& workers) {
  for (const Json& worker : workers) {
    const Json& clients = worker["clients"];
    fmt::print("     shared worker {}: {}\n", worker["pid"].get<int>(),
               clients.is_null() ? "of another build, or not answering"
               : clients.empty() ? "idle; `offblas stop` ends it"
                                 : "serving");
    for (const Json& client : clients) {
      print_line("       {} {}, {:.0f} MiB on the device", client["pid"].get<int>(),
                 client["name"].get<std::string>(),
                 client["device_bytes"].get<double>() / (1 << 20));
    }
  }
}

// Builds the output of `offblas devices --json`, from which the text output is also printed.
Json describe_devices(std::span<const DeviceInfo> devices, const Settings& settings) {
  const std::optional<std::size_t> chosen = choose_device(devices, settings);
  const std::vector<ListedWorker> workers = shared_workers(settings);
  Json list = Json::array();
  for (const DeviceInfo& device : devices) {
    const ProfileLookup lookup = find_profile(device, settings.database);
    for (const std::string& complaint : lookup.complaints) settings.log.warn_once(complaint);
    list.push_back({{"index", list.size()},
                    {"name", device.name.str()},
                    {"type", name_of(device.type)},
                    {"vendor", device.vendor.str()},
                    {"architecture", device.architecture.str()},
                    {"platform", device.platform.str()},
                    {"driver", device.driver.str()},
                    {"compute_units", device.compute_units},
                    {"memory_bytes", device.memory_bytes},
                    {"fp64", device.has_fp64},
                    {"unusable", device.can_serve() ? Json() : Json(describe(device.obstacle))},
                    {"profile", lookup.profile.name()},
                    {"selected", chosen == list.size()},
                    {"workers", describe_workers(workers, list.size(), device)}});
  }
  return list;
}

void print_table(std::span<const DeviceInfo> devices, const Settings& settings) {
  bool any_selected = false;
  for (const Json& device : describe_devices(devices, settings)) {
    const auto text = [&](const char* key) { return device[key].get<std::string>(); };
    const bool selected = device["selected"];
    any_selected |= selected;
    print_line("{} {}  {}", selected ? '*' : ' ', device["index"].get<int>(), text("name"));
    print_line("     {}, {} compute units, {:.1f} GiB, {}", text("type"),
               device["compute_units"].get<int>(), device["memory_bytes"].get<double>() / (1 << 30),
               device["fp64"] ? "s, d, c and z" : "s and c (no fp64)");
    print_line("     {} {}; profile {}", text("platform"), text("driver"), text("profile"));
    if (!device["unusable"].is_null()) print_line("     cannot be used: {}", text("unusable"));
    print_workers(device["workers"]);
  }
  if (any_selected) {
    fmt::print("* is the device in use. OFFBLAS_DEVICE takes an index or part of a name.\n");
    return;
  }
  if (devices.empty()) {
    fmt::print("No OpenCL device: every call runs on the host.\n");
  } else if (!settings.device.empty()) {
    print_line("None matches OFFBLAS_DEVICE={}: every call runs on the host.", settings.device);
  } else {
    fmt::print(
        "No usable GPU: every call runs on the host. OFFBLAS_MODE=device uses a CPU device too.\n");
  }
  print_line("To mend it: {}.", remedy_for_missing_device(devices, settings, kernel_release()));
}

}  // namespace

void list_devices(bool as_json) {
  const Settings settings = settings_from_environment();
  const std::vector<DeviceInfo> devices = find_devices(settings);
  if (as_json) {
    print_json(describe_devices(devices, settings));
  } else {
    print_table(devices, settings);
  }
}

void stop_workers() {
  std::vector<pid_t> processes;
  for (const ListedWorker& worker : shared_workers(settings_from_environment()))
    processes.push_back(worker.process);
  const std::size_t count = processes.size();
  // On SIGTERM a worker first finishes the calls in progress, so wait a while before using SIGKILL.
  signal_and_wait(processes, SIGTERM, 3);
  signal_and_wait(processes, SIGKILL, 5);
  if (!processes.empty())
    throw std::runtime_error(fmt::format("the worker {} is stuck in its driver", processes[0]));
  if (count == 0) {
    fmt::print("No shared worker is running.\n");
  } else {
    fmt::print("Stopped {} shared worker{}.\n", count, count == 1 ? "" : "s");
  }
}

}  // namespace offblas::cli
