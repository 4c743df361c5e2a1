#pragma once

#include <nlohmann/json_fwd.hpp>

#include "offload/device_blas/device_session.hpp"

namespace offblas {

// In a program, the host BLAS has every core, and a thread may wait milliseconds for its turn.
enum class Host { idle, busy };

// Measures the link, the smallest call and the rate of a kernel that has been prepared. Puts them
// in the session's profile, and returns them as the fields of a file. Throws DeviceFault.
nlohmann::json calibrate(DeviceSession& session, Precision precision, Host host);

// For a program's first use of a precision: takes what another process has just stored, or else
// calibrates and stores that. Throws DeviceFault.
void calibrate_once(DeviceSession& session, Precision precision, const Settings& settings);

}  // namespace offblas
