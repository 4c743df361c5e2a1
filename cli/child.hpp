#pragma once

#include <functional>
#include <string>
#include <vector>

namespace offblas::cli {

// Replaces this process. Returns only on failure, with a message printed and a shell's status.
int execute(const std::vector<std::string>& command);

// Runs a command, passing on the signals sent to this process. Returns its wait status.
// `meanwhile` is called several times a second.
int run_child(const std::vector<std::string>& command, const std::function<void()>& meanwhile);

// Dies of the signal that the child died of, or returns the child's exit status.
int end_like_child(int wait_status);

}  // namespace offblas::cli
