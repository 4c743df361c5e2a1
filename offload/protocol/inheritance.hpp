#pragma once

#include <sys/resource.h>

#include <optional>
#include <string>

namespace offblas {

// A shared worker inherits the scheduling and the resource limits of the program that starts it,
// and must not impose them on later programs. The worker resets what an unprivileged process may
// reset. The rest goes into its address, so that only programs that agree on it share a worker.

// The descriptors that a shared worker keeps free of clients, for itself and the driver. A driver
// that cannot open a file fails every client's call.
inline constexpr rlim_t kReservedDescriptors = 128;

// For a shared worker, before it starts any thread.
void reset_inherited_attributes();

// Describes what a worker that this thread starts would keep. Nothing if its limits are such that
// it should serve no other program.
std::optional<std::string> lasting_attributes();

}  // namespace offblas
