#pragma once

#include <nlohmann/json_fwd.hpp>

#include "offload/device_blas/device_session.hpp"

namespace offblas {

// Whether the host's cores are idle during a calibration. Inside a user's program the host BLAS has
// every core, and a thread may wait milliseconds for its turn.
enum class Host { idle, busy };

// Times an emulation that has been prepared, and puts its figures in the session's profile. Returns
// the rate of a compute unit in a large product, or zero if memory is too short. Throws
// DeviceFault.
double time_emulation(DeviceSession& session, Precision precision, const Int8Kernel& int8);

// Prepares an emulation, and returns whether it has qualified.
using Int8Builder = std::function<bool(const Int8Kernel&)>;

// Measures the link, the smallest call and the rate of a kernel that has been prepared. Given a
// builder, and if emulation may beat that, it also times each of the profile's candidates, and puts
// the fastest first. Puts all in the session's profile, and returns it as the fields of a file.
// Throws DeviceFault.
nlohmann::json calibrate(DeviceSession& session, Precision precision, Host host,
                         const Int8Builder& build = nullptr);

// For a program's first use of a precision: takes what another process has just stored, or else
// calibrates and stores that. Throws DeviceFault.
void calibrate_once(DeviceSession& session, Precision precision, const Settings& settings,
                    const Int8Builder& build);

}  // namespace offblas
