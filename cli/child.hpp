#pragma once

#include <functional>
#include <string>
#include <vector>

namespace offblas::cli {

// Replaces this process with `command` by execvp. Returns only on failure, after printing the
// cause, with the exit status that a shell would give: 127 if the program was not found, and
// otherwise 126.
int execute(const std::vector<std::string>& command);

// Runs `command` as a child process, forwards to it the signals that this process receives, and
// returns its wait status. `while_waiting` is called several times a second until the child ends.
int run_child(const std::vector<std::string>& command, const std::function<void()>& while_waiting);

// Makes this process end in the same way as a child did. If the child exited, returns its exit
// status. If a signal killed the child, kills this process with the same signal.
int end_like_child(int wait_status);

}  // namespace offblas::cli
