#pragma once

#include <functional>
#include <string>

namespace offblas::bench {

// The process folder of the worker that this process has started, or nothing.
std::string own_worker();

// Repeats a call, which returns its time, until offblas is done with starting the device or plainly
// will not start it.
void warm_up(const std::function<double()>& call, bool is_lapack = false);

}  // namespace offblas::bench
