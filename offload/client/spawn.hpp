#pragma once

#include <string>

namespace offblas {

// Starts the worker with `socket` as its standard streams and `memory` as kChannelDescriptor, and
// with nothing else of the program's: no descriptors, signal state, terminal or copy of offblas.
// Returns 0 or an errno value.
int spawn_worker(const std::string& executable, int socket, int memory);

}  // namespace offblas
