#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace offblas {

// A private worker inherits its one client's socket as this descriptor.
inline constexpr int kSocketDescriptor = 3;

// A library and a worker from different builds must not talk. This is the text of every message:
//   client: hello, with its Channel. Without one it only asks, and the worker hangs up after
//   worker: greeting, with the Board and the file of its own output
//   worker: the rings, in answer to command::Open
inline constexpr std::string_view kProtocol = OFFBLAS_PROTOCOL;

// The command line of offblas-worker.
struct WorkerOptions {
  std::string cache_folder{};
  bool isolates_drivers = false;  // Tries each driver in a process of its own before loading it.
  std::string group{};            // Names the processes that may share it. Empty for a private one.
  std::size_t device = 0;         // The one that a shared worker serves.
  bool lingers = false;           // Stays for the idle time after its last client.

  bool is_shared() const { return !group.empty(); }
  std::string address() const { return group + "/" + std::to_string(device); }

  std::vector<std::string> words() const {
    return {std::string(kProtocol),
            cache_folder,
            isolates_drivers ? "isolates" : "-",
            group,
            std::to_string(device),
            lingers ? "lingers" : "-"};
  }

  static WorkerOptions from(std::span<const std::string> words) {
    if (words.size() != WorkerOptions{}.words().size())
      throw std::runtime_error("offblas-worker is started by liboffblas.so, not by hand");
    if (words[0] != kProtocol)
      throw std::runtime_error("offblas-worker and liboffblas.so come from different builds");
    return {words[1], words[2] != "-", words[3], std::stoul(words[4]), words[5] != "-"};
  }
};

}  // namespace offblas
