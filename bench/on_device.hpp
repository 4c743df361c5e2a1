#pragma once

#include "bench/measure.hpp"
#include "offload/device_blas/device_session.hpp"
#include "system/settings.hpp"
#include "workload/case.hpp"

namespace offblas::bench {

// Prepares the first kernel of the profile that works. Throws Absent.
KernelParameters choose_kernel(DeviceSession& session, Precision precision, bool portable_only);

// Plain column-major products of operands that are on the device already. A result has "seconds",
// or says why not as `isolated` does.

// Packing included. With `portable_only`, matrix units are left out.
Json time_our_kernels(const Case& shape, const Settings& settings, bool portable_only);
Json time_cublas(const Case& shape);
Json time_clblast(const Case& shape, const Settings& settings);

// The device's name and type, and the rates that bound a whole call, in bytes per second: "up" and
// "down" from pinned memory, and "memcpy" on all cores.
Json measure_machine(const Settings& settings);

}  // namespace offblas::bench
