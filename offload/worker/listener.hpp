#pragma once

#include "offload/worker/worker.hpp"

namespace offblas {

// Accepts clients, starts a thread for each, and returns when the worker should exit. The function
// never calls the OpenCL driver, so the worker can exit even if the driver hangs. `socket` is a
// shared worker's listening socket, or a private worker's connection to its only client.
void listen_for_clients(Worker& worker, Descriptor socket);

// Writes the error to the worker's stderr, where clients read it for their warnings, and exits.
[[noreturn]] void end_with(const std::exception& error);

}  // namespace offblas
