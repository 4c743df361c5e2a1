#pragma once

#include "offload/protocol/channel.hpp"

namespace offblas {

// Lists the devices, opens the one that the client picks, and runs commands. Returns after a long
// idle spell; throws on any error, since a driver that has failed once cannot be trusted again.
void serve(Channel& channel);

}  // namespace offblas
