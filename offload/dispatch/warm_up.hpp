#pragma once

#include <span>

#include "heuristics/task.hpp"
#include "system/settings.hpp"

namespace offblas {

// What offblas-warm-up is asked to do. It is a client that has a shared worker build and calibrate
// some kernels, and then leaves, so that a start outlasts the short program which began it.
struct WarmUp {
  std::string database_folder, cache_folder, device;  // The program's settings.
  pid_t program = 0;                                  // A worker that does not linger stays for it.
  std::vector<RequiredKernels> kernels{};

  static WarmUp from(std::span<const std::string> words);
};

// Returns at once. Nothing depends on it, so a failure goes unsaid.
void start_warm_up(const Settings& settings, std::span<const RequiredKernels> kernels) noexcept;

// Beside a program's own start-up: for double precision, and all that earlier programs have used.
void start_worker_ahead(const Settings& settings);

}  // namespace offblas
