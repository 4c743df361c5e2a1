#pragma once

#include <nlohmann/json_fwd.hpp>

#include "system/settings.hpp"
#include "tuner/budget.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// The BLAS that a program without one of its own would get.
struct DefaultHost {
  void* library;  // Null if there is none.
  std::string name;
  int threads;
};

DefaultHost default_host(const Settings& settings);

// Fills in `speed` as it goes, and marks it as measured once the main rates are there.
void measure_host_blas(const DefaultHost& host, const Budget& budget, HostSpeed& speed);

// How fast one copy thread copies, and all together, as the fields of a file.
nlohmann::json measure_copying();

}  // namespace offblas
