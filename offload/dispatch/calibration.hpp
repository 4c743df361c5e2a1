#pragma once

#include <nlohmann/json_fwd.hpp>

#include "offload/device_blas/device_session.hpp"

namespace offblas {

// In a program, the host BLAS has every core, and a thread may wait milliseconds for its turn.
enum class Host { idle, busy };

// A link gets the benefit of the doubt. Calls soon correct a rate that is too high, but one that is
// too low keeps them away.
double believed_link_rate(double bytes, Seconds measured, double expected_rate, Host host);

// Measures the link, the smallest call and the rate of a kernel that has been prepared. Puts them
// in the session's profile, and returns them as the fields of a file. Throws DeviceFault.
nlohmann::json calibrate(DeviceSession& session, Precision precision, Host host);

}  // namespace offblas
