#pragma once

#include <string>
#include <vector>

namespace offblas {

// Starts one of offblas's helper programs, which forks at once and lets its first process exit, and
// waits for that exit. The helper is thus no child of the calling program. `variables` is its
// environment. Its standard output and error go to the file descriptor `output`, and it receives
// `socket` as descriptor kSocketDescriptor; either may be -1. It keeps none of the program's other
// descriptors, its signal state or its terminal. Returns 0 or an errno value.
int spawn_orphan(const std::string& executable, std::vector<std::string> arguments,
                 const std::vector<std::string>& variables, int output = -1, int socket = -1);

}  // namespace offblas
