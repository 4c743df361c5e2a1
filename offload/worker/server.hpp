#pragma once

#include "offload/worker/worker.hpp"

namespace offblas {

// Serves one client on the calling thread: lists the devices, opens the one that the client picks,
// and runs the client's commands. Disconnects and returns when the client has gone, has long been
// idle, or makes a request that is invalid or cannot be met. Throws on any other error, because a
// driver that has failed once cannot be trusted again.
void serve(Worker& worker, Client& client);

}  // namespace offblas
