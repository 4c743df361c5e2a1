#pragma once

#include "offload/protocol/worker_options.hpp"
#include "system/settings.hpp"

namespace offblas {

// The options and environment with which this process would start its worker (the process that runs
// the OpenCL driver). Building a WorkerLaunch reads the environment variables, so do that on one of
// the program's own threads, during a BLAS call: at any other time the program may be changing
// them.
struct WorkerLaunch {
  WorkerOptions options;

  // The program's environment as NAME=value strings, with liboffblas removed from LD_PRELOAD.
  std::vector<std::string> environment;

  // Changes the launch to that of a worker which serves only this process, and exits with it.
  void make_private() {
    options.group.clear();
    options.lingers = false;
  }
};

// The launch of a worker that serves only this process.
WorkerLaunch private_launch(const Settings& settings);

// The launch of a worker that is shared by all processes that would start an identical one, with
// the same drivers, privileges and resource limits. Returns a private launch if the settings ask
// for that, or if there is any doubt about what the worker would inherit.
WorkerLaunch shared_launch(const Settings& settings, std::size_t device);

// The prefix of the socket addresses of all this user's shared workers.
std::string address_prefix();

// The longer address prefix of those shared workers that use the profile and cache folders in
// `settings`.
std::string address_prefix(const Settings& settings);

}  // namespace offblas
