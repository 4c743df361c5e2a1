#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string_view>

#include "tuning_db/device_info.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// docs/profiles.md is the schema.
inline constexpr int kFormatVersion = 1;
inline constexpr std::size_t kLargestFileBytes = 1 << 20;

// Each of these throws an exception that names the field at fault.

// Parses one file and checks its format version.
nlohmann::json parse_document(std::string_view text);
nlohmann::json read_document(const std::string& path);

// How closely a layer's "match" describes the machine, higher being closer; nothing if it differs.
std::optional<int> closeness(const nlohmann::json& layer, const DeviceInfo& device,
                             const std::string& processor);

Profile read_profile(const nlohmann::json& merged_layers);
KernelParameters read_kernel(const nlohmann::json& fields);

}  // namespace offblas
