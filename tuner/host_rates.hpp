#pragma once

#include <nlohmann/json_fwd.hpp>

#include "system/settings.hpp"
#include "tuner/budget.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// The host BLAS that offblas falls back on for a program that has not loaded one of its own.
struct DefaultHost {
  void* library;  // A handle from dlopen, or null if the machine has no usable BLAS.
  std::string name;
  int threads;
};

DefaultHost default_host(const Settings& settings);

// Measures the host BLAS and LAPACK, and fills in `speed` as it goes. `speed.is_measured` is set
// once the GEMM and memory rates are there, so the result is usable even if OutOfTime is thrown
// during the later measurements of single routines. Throws if other programs disturb the times.
void measure_host_blas(const DefaultHost& host, const Budget& budget, HostSpeed& speed);

// Measures how fast one host thread copies memory, and all threads together. Returns both rates, in
// GB/s, as JSON fields for the host's profile.
nlohmann::json measure_copying();

}  // namespace offblas
