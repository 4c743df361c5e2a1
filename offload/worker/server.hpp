#pragma once

#include "offload/worker/worker.hpp"

namespace offblas {

// Lists the devices, opens the one that the client picks, and runs its commands. Hangs up and
// returns when the client has gone, has long been idle, or asks for what it cannot have. Throws on
// any other error, since a driver that has failed once cannot be trusted again.
void serve(Worker& worker, Client& client);

}  // namespace offblas
