#pragma once

#include <string>
#include <vector>

namespace offblas {

// Starts a program of offblas's that orphans itself at once, and waits for that. It prints to
// `output`, and has `socket` as kSocketDescriptor; either may be -1. It gets nothing else of the
// program's: no descriptors, signal state or terminal. Returns 0 or an errno value.
int spawn_orphan(const std::string& executable, std::vector<std::string> words,
                 std::vector<std::string> variables, int output = -1, int socket = -1);

}  // namespace offblas
