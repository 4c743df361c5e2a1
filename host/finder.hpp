#pragma once

#include "host/host_blas.hpp"
#include "settings/settings.hpp"

namespace offblas {

// Where the calls of one exported name go when they stay on the host.
struct Resolution {
  AddressRange callers;     // The calling code for which this holds.
  void* routine = nullptr;  // Takes the very same arguments. Null when no library has one.
  bool wide_integers = false;
  const HostBlas* blas = nullptr;  // For the parts of a call. Never null, never freed.
};

// Tries OFFBLAS_HOST_BLAS, then the library that `caller` would have reached without us, then
// OpenBLAS, then the system's BLAS.
Resolution resolve(const std::string& symbol, const void* caller, const Settings& settings);

}  // namespace offblas
