#pragma once

#include <string_view>

#include "tuning_db/device_info.hpp"

namespace offblas {

// Describes a GPU that is not installed as its driver would, for estimating its times. `name` is
// that of a card or of a shipped profile, as for card_named, which throws if it is unknown.
DeviceInfo typical_device(std::string_view name);

}  // namespace offblas
