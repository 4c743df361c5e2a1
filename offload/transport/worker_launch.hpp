#pragma once

#include "offload/protocol/worker_options.hpp"
#include "system/settings.hpp"

namespace offblas {

// How a process would start its worker. Making one reads the environment, so it belongs on a thread
// of the program's, during a call: at any other time the program may be changing it.
struct WorkerLaunch {
  WorkerOptions options;
  std::vector<std::string> environment;  // The program's, without offblas's preload.

  void make_private() {
    options.group.clear();
    options.lingers = false;
  }
};

WorkerLaunch private_launch(const Settings& settings);

// For the worker that this process shares with all whose own would be the same, and would have the
// same rights and limits. It is a private one if the settings ask for that, or on any doubt.
WorkerLaunch shared_launch(const Settings& settings, std::size_t device);

// How the addresses of this user's shared workers begin: of all, or of those with these folders.
std::string address_prefix();
std::string address_prefix(const Settings& settings);

}  // namespace offblas
