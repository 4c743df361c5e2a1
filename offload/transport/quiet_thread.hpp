#pragma once

#include <functional>
#include <thread>

namespace offblas {

// A thread that takes none of the program's signals, and has the default floating-point state.
// Throws std::system_error.
std::thread quiet_thread(const char* name, std::function<void()> work);

}  // namespace offblas
