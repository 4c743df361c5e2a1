#pragma once

#include <string>
#include <vector>

#include "tuning_db/device_info.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

struct Lookup {
  Profile profile;
  std::vector<std::string> complaints;  // One for each file that was passed over, with the cause.
};

// Lays the shipped files that match the device over each other, general ones first, and then the
// matching files of `user_folder`. docs/profiles.md has the format.
Lookup find_profile(const DeviceInfo& device, const std::string& user_folder);

}  // namespace offblas
