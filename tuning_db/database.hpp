#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "system/settings.hpp"
#include "tuning_db/device_info.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// Each overrides those before it. A calibration lies in the user's folder, but nobody asked for it.
enum class Rank { shipped, calibration, site, user };

const char* name_of(Rank rank);

struct DatabaseFile {
  Rank rank;
  std::string name;  // A path, unless it is shipped.

  // Throws with the cause.
  nlohmann::json read() const;
  nlohmann::json read_checked() const;  // Also throws if it would be ignored.
};

// All that there are, whether they can be read or not.
std::vector<DatabaseFile> database_files(const DatabaseFolders& folders);

// Throws unless the layer would be valid on top of the generic profile.
void check_layer(const nlohmann::json& layer);

struct Lookup {
  Profile profile;
  std::vector<std::string> complaints;  // One for each file that was passed over, with the cause.
};

// Lays the files that match the device over each other, by rank and then by closeness. `merged`
// receives all their fields.
Lookup find_profile(const DeviceInfo& device, const DatabaseFolders& folders,
                    nlohmann::json* merged = nullptr);

// A driver's update may rename a device in a way that is_name_of does not know. If the device has
// no tuned profile, but another name has one under another driver, this says how to keep that.
std::optional<std::string> hint_of_renaming(const DeviceInfo& device,
                                            const DatabaseFolders& folders);

}  // namespace offblas
