#pragma once

#include <string>
#include <vector>

namespace offblas {

// The program's variables, without offblas's preload. Only for a thread of the program's, during a
// call: at any other time the program may be changing them.
std::vector<std::string> worker_environment();

// Starts the worker with `socket` as its standard streams and `memory` as kChannelDescriptor, and
// with nothing else of the program's: no descriptors, signal state, terminal or copy of offblas.
// Returns 0 or an errno value.
int spawn_worker(const std::string& executable, std::vector<std::string> variables, int socket,
                 int memory);

}  // namespace offblas
