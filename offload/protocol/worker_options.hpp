#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace offblas {

// The file descriptor on which a private worker, which serves only the program that started it,
// inherits the socket to that program.
inline constexpr int kSocketDescriptor = 3;

// Identifies the protocol by a hash of the headers that define it. Every socket message has this as
// its text, so that a library and a worker from different builds refuse each other. The messages
// differ only in the file descriptors that they carry:
//
// 1. The client's hello carries its Channel. A hello without one only asks for the worker's status,
// and the worker disconnects after answering.
//
// 2. The worker's greeting carries the Board, and the file that holds the worker's stderr.
//
// 3. The worker's answer to command::Open carries the shared memory for matrix data.
inline constexpr std::string_view kProtocol = OFFBLAS_PROTOCOL;

// The command-line options of offblas-worker, which the library writes and the worker parses.
struct WorkerOptions {
  std::string cache_folder{};  // Where compiled kernels are cached. Empty for no cache.

  // Whether to try each OpenCL driver in a child process first, and skip any that crashes or hangs.
  bool isolates_drivers = false;

  // Identifies the set of processes that may share this worker, and begins its socket address.
  // Empty for a private worker, which serves one program.
  std::string group{};

  // The index of the device that a shared worker serves.
  std::size_t device = 0;

  // Whether a shared worker outlives its last client for the idle time, to await further programs.
  bool lingers = false;

  bool is_shared() const { return !group.empty(); }
  std::string address() const { return group + "/" + std::to_string(device); }

  // Encodes the options as command-line arguments.
  std::vector<std::string> words() const {
    return {std::string(kProtocol),
            cache_folder,
            isolates_drivers ? "isolates" : "-",
            group,
            std::to_string(device),
            lingers ? "lingers" : "-"};
  }

  // Parses the arguments that `words` has made. Throws if they come from another build.
  static WorkerOptions from(std::span<const std::string> words) {
    if (words.size() != WorkerOptions{}.words().size())
      throw std::runtime_error("offblas-worker is started by liboffblas.so, not by hand");
    if (words[0] != kProtocol)
      throw std::runtime_error("offblas-worker and liboffblas.so come from different builds");
    return {.cache_folder = words[1],
            .isolates_drivers = words[2] != "-",
            .group = words[3],
            .device = std::stoul(words[4]),
            .lingers = words[5] != "-"};
  }
};

}  // namespace offblas
