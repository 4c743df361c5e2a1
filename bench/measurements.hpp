#pragma once

#include "bench/measure.hpp"
#include "offload/device_blas/device_session.hpp"
#include "workload/case.hpp"

// The measurements of `offblas bench`. Each returns JSON, from which its text is printed too.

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

// The next three functions time a whole call on host memory, copies included, each in a fresh
// process. A result has "first_seconds" and "warm_seconds", or else a failure as `isolated` gives
// it.

// The result also counts the calls that ran on the device and on the host, the device's faults, and
// the host memory that offblas and its worker took.
Json time_offblas(const Case& shape);

Json time_openblas(const Case& shape);

// Tries each tile size, with automatic pinning on, and returns the fastest with its "tile".
Json time_nvblas(const Case& shape, const std::vector<Index>& tile_sizes);

// The next three functions each print one entry of the benchmark's JSON as text. They are called as
// the results come in, and the table's heading is printed with the entry that `is_first`.
void print_machine(const Json& machine);
void print_on_device(const Json& entry, bool is_first);
void print_whole_call(const Json& entry, bool is_first);

// `offblas bench --overhead`: what offblas adds to tiny calls, which it only forwards to the host
// BLAS, and to the start of a process. Each entry has the seconds "without" and "with" offblas. Run
// it through `isolated`.
Json measure_overhead();

void print_overhead(const Json& overhead);

// `offblas bench --accuracy`: the rounding errors in GEMM of offblas's best kernel, its portable
// kernel and OpenBLAS, on the same inputs. Run it through `isolated`.
Json measure_accuracy(const Settings& settings);
void print_accuracy(const Json& accuracy);

// `offblas bench --grid`: judges where offblas places calls. It times a few hundred cases, or the
// `chosen` ones, in three ways: on OpenBLAS, forced onto the device, and as offblas places them.
// Cases above `max_flops` are left out. Returns the "cases" and the counts of those that were
// placed well. Run it through `isolated`.
Json measure_grid(const std::vector<std::string>& chosen, double max_flops);

void print_grid(const Json& grid);

}  // namespace offblas::bench
