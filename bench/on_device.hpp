#pragma once

#include "bench/measure.hpp"
#include "offload/device_blas/device_session.hpp"
#include "system/settings.hpp"
#include "workload/case.hpp"

namespace offblas::bench {

// Makes the session use the first of its profile's GEMM kernels that builds and passes its test.
// Throws Absent if none does.
KernelParameters choose_kernel(DeviceSession& session, Precision precision, bool portable_only);

// The next three functions time a column-major C = A * B whose operands are already on the device,
// each in a fresh process. A result has "seconds", or else a failure as `isolated` gives it.

// The time includes packing. `portable_only` passes over the kernels that use matrix units.
Json time_our_kernels(const Case& shape, const Settings& settings, bool portable_only);
Json time_cublas(const Case& shape);
Json time_clblast(const Case& shape, const Settings& settings);

// The device's name and type, and the rates that bound a whole call, in bytes per second: "up" and
// "down" from pinned memory, and "memcpy" on all cores.
Json measure_machine(const Settings& settings);

}  // namespace offblas::bench
