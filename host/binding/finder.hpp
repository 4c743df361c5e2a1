#pragma once

#include "host/binding/abi_probe.hpp"
#include "host/host_blas.hpp"
#include "system/settings.hpp"

namespace offblas {

// What offblas does with the calls of an exported routine.
enum class Service : std::uint8_t {
  // Every call jumps straight to the host's routine.
  forwards,
  // Calls jump to the host's routine. If no library has it, offblas computes them on the CPU.
  supplies,
  // Calls jump to the host's routine, but are counted and timed while a report is being made.
  times,
  // offblas may divide a call among several threads, provided that a host library has the routine.
  spreads,
  // A BLAS routine that offblas can run on the device.
  blas,
  // A LAPACK routine that offblas can run on the device.
  lapack,
  // One of R's LINPACK routines, which offblas composes of LAPACK's. Only the caller's own library
  // can provide it.
  linpack,
};

// Where the calls of one exported routine go when they run on the host.
struct Resolution {
  // The host's routine, which takes the caller's arguments unchanged. Null if no library has it.
  void* routine = nullptr;
  Abi abi{};  // The calling convention that the caller expects.
  // Whether `routine` is the one that the caller would have reached without offblas.
  bool is_callers_own = false;
  // Computes parts of a call on the host. Null if offblas must not decode the calls, so that all of
  // them jump to `routine`.
  const HostBlas* blas = nullptr;
  // Returns the library's thread count. It is set only for a routine of Service::supplies that
  // comes from an OpenBLAS which divides such calls among its threads, and whose idle threads
  // offblas can send to sleep.
  int (*openblas_threads)() = nullptr;
};

// Chooses the host's routine for `symbol`. It tries the library in OFFBLAS_HOST_BLAS; then `own`,
// the routine that the caller would have reached without offblas (or null); then OpenBLAS; then the
// system's BLAS. A LAPACK routine is offloaded only if its library also has all `lapack_routines`,
// which are needed to finish a call after a device failure. The result's `blas` is allocated with
// new, and `settings` must outlive it.
Resolution resolve(const std::string& symbol, void* own, const Settings& settings,
                   Service service = Service::blas, std::string_view lapack_routines = {});

// Finds the host library whose `lapack_routines` compute the large calls of the LINPACK routine at
// the address `linpack_routine`: the LAPACK of the library that its BLAS comes from, or else an
// installed one. Returns null if there is none. The result is allocated with new.
const HostBlas* find_lapack_for(void* linpack_routine, const Settings& settings,
                                std::string_view lapack_routines);

// Identifies the host library that is used for a caller which has no BLAS of its own.
HostKind default_host_kind(const Settings& settings);

// Why the library in OFFBLAS_HOST_BLAS cannot serve a program with 32-bit integers, as a phrase for
// a message. Empty if it can, or if the variable is unset.
std::string why_configured_blas_is_unusable(const Settings& settings);

}  // namespace offblas
