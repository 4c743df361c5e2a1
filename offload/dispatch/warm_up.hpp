#pragma once

#include <span>

#include "heuristics/task.hpp"
#include "system/settings.hpp"

namespace offblas {

// What offblas-warm-up is asked to do. It is a client that has a shared worker build and calibrate
// some kernels, and then leaves, so that a start outlasts the short program which began it.
struct WarmUp {
  // These three are the settings of the program that asks.
  std::string database_folder, cache_folder, device;
  // The asking program. If the worker would not linger by itself, the helper keeps it alive until
  // that program ends.
  pid_t program = 0;
  std::vector<RequiredKernels> kernels{};

  static WarmUp from(std::span<const std::string> words);
};

// Starts offblas-warm-up for these kernels, and returns at once. No call depends on the helper, so
// a failure is not reported.
void start_warm_up(const Settings& settings, std::span<const RequiredKernels> kernels) noexcept;

// Starts one offblas-warm-up for each of LAPACK's OpenCL programs among `kernels` that is not
// `cached`, or a single one if there is none. Each asks for its own program first and then for all
// of `kernels`, so that the worker compiles them at the same time.
void start_warm_ups_side_by_side(const Settings& settings, RequiredKernels kernels,
                                 const PerPrecision<ProgramSet>& cached) noexcept;

// Starts the worker while a program is still starting up, for double precision and for all kernels
// that earlier programs have left in the cache.
void start_worker_ahead(const Settings& settings);

}  // namespace offblas
