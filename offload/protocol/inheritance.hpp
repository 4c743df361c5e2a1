#pragma once

#include <sys/resource.h>

#include <optional>
#include <string>

namespace offblas {

// A shared worker process inherits the scheduling attributes and resource limits of the program
// that starts it, and must not impose them on the programs that connect later. The worker resets
// whatever an unprivileged process may reset. The remaining attributes are hashed into the worker's
// socket address, so that only programs with the same attributes share a worker.

// How many file descriptors a shared worker reserves for itself and the OpenCL driver, by refusing
// further clients. A driver that cannot open a file would fail every client's call.
inline constexpr rlim_t kReservedDescriptors = 128;

// Resets the soft resource limits, scheduling policy, CPU affinity, I/O priority, NUMA policy and
// timer slack. A shared worker calls this before it starts any thread.
void reset_inherited_attributes();

// Returns, as text, the attributes that a worker started by this thread would inherit and not
// reset, such as the nice value and memory limits. Returns nothing if the limits are so tight that
// the worker should not be shared with other programs.
std::optional<std::string> unresettable_attributes();

}  // namespace offblas
