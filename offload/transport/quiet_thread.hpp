#pragma once

#include <functional>
#include <thread>

namespace offblas {

// Starts a named thread that does not disturb the host program: it receives none of the program's
// asynchronous signals, and runs with the default floating-point environment. Throws
// std::system_error if the thread cannot be started.
std::thread quiet_thread(const char* name, std::function<void()> work);

}  // namespace offblas
