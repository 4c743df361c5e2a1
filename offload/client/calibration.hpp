#pragma once

#include <nlohmann/json_fwd.hpp>

#include "offload/client/device_session.hpp"

namespace offblas {

// Measures the link, the smallest call and the rate of a kernel that has been prepared, on a
// product that takes it at least `patience`. Puts them in the session's profile, and returns them
// as the fields of a file. Throws DeviceFault.
nlohmann::json calibrate(DeviceSession& session, Precision precision, Seconds patience);

}  // namespace offblas
