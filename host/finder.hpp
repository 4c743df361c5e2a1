#pragma once

#include "host/host_blas.hpp"
#include "settings/settings.hpp"

namespace offblas {

// What differs between builds of the same routine under the same name.
struct Abi {
  bool wide_integers = false;
  bool returns_by_pointer = false;  // As f2c and Intel Fortran do with a complex dot product.

  bool operator==(const Abi&) const = default;
};

// Where the calls of one exported name go when they stay on the host.
struct Resolution {
  AddressRange callers;     // The calling code for which this holds.
  void* routine = nullptr;  // Takes the very same arguments. Null when no library has one.
  Abi abi;
  const HostBlas* blas = nullptr;  // For the parts of a call. Never null, never freed.
};

// Tries OFFBLAS_HOST_BLAS, then the library that `caller` would have reached without us, then
// OpenBLAS, then the system's BLAS. The settings must outlive the result.
Resolution resolve(const std::string& symbol, const void* caller, const Settings& settings,
                   bool is_lapack = false);

// Why OFFBLAS_HOST_BLAS cannot serve a program with 32-bit integers; empty if it can or is unset.
std::string configured_blas_unfitness(const Settings& settings);

}  // namespace offblas
