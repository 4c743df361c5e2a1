#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string_view>

#include "tuning_db/device_info.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// Each of these throws an exception that names the field at fault.

// Parses one file and checks its format version.
nlohmann::json parse_layer(std::string_view text);

// How closely the layer's "match" describes the device, higher being closer; nothing if it differs.
std::optional<int> closeness(const nlohmann::json& layer, const DeviceInfo& device);

Profile read_profile(const nlohmann::json& merged_layers);

}  // namespace offblas
