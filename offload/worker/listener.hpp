#pragma once

#include "offload/worker/worker.hpp"

namespace offblas {

// Greets clients, gives each a thread, and watches them go. It never calls the driver, so a worker
// whose driver hangs still ends. `socket` is a shared worker's listening one, or a private worker's
// connection. Returns when the worker is to end.
void listen_for_clients(Worker& worker, Descriptor socket);

// Prints the cause, which clients read from the worker's output, and exits.
[[noreturn]] void end_with(const std::exception& error);

}  // namespace offblas
