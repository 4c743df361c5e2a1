#pragma once

#include "host/binding/abi_probe.hpp"
#include "host/host_blas.hpp"
#include "system/settings.hpp"

namespace offblas {

// What offblas does with the calls of a name.
enum class Service : std::uint8_t {
  forwards,  // Nothing but a jump.
  supplies,  // A jump, if any library has the routine.
  times,     // A jump, unless calls are counted.
  spreads,   // Threads may share the work, if any library has the routine.
  blas,      // These two have a device path.
  lapack,
};

// Where the calls of one exported name go when they stay on the host.
struct Resolution {
  void* routine = nullptr;  // Takes the very same arguments. Null when no library has one.
  Abi abi{};
  bool is_callers_own = false;     // Without offblas, the caller would have reached it.
  const HostBlas* blas = nullptr;  // For the parts of a call. Null if all must jump to `routine`.
};

// Tries OFFBLAS_HOST_BLAS, then `own`, which the caller would have reached without us, then
// OpenBLAS, then the system's BLAS. The settings must outlive the result, whose `blas` is new.
// A LAPACK name is served only if its library also has the `lapack_routines` that recovery calls.
Resolution resolve(const std::string& symbol, void* own, const Settings& settings,
                   Service service = Service::blas, std::string_view lapack_routines = {});

// The library that serves a caller which has no BLAS of its own.
HostKind default_host_kind(const Settings& settings);

// Why OFFBLAS_HOST_BLAS cannot serve a program with 32-bit integers; empty if it can or is unset.
std::string configured_blas_unfitness(const Settings& settings);

}  // namespace offblas
