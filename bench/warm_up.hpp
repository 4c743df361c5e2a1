#pragma once

#include <functional>
#include <string>

namespace offblas::bench {

// The /proc/PID folder of the worker that this process has started, or an empty string.
std::string own_worker();

// offblas starts the device in the background, once enough work has run on the host. This repeats
// `call`, which returns its seconds, until that start is over or clearly will not happen.
void warm_up(const std::function<double()>& call, bool is_lapack = false);

}  // namespace offblas::bench
