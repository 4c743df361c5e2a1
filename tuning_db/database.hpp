#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "system/settings.hpp"
#include "tuning_db/device_info.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// The precedence of a file in the tuning database: a file of a later rank overrides one of an
// earlier rank. Shipped files are compiled into the library. Automatic calibrations are stored in
// the user's folder, but rank below the site's files because nobody asked for them.
enum class Rank { shipped, calibration, site, user };

const char* name_of(Rank rank);

// One JSON file of the tuning database. Each file is a layer: it names the devices that it applies
// to in its "match" object, and overrides some fields of their profile.
struct DatabaseFile {
  Rank rank;
  // The file's path, or for a shipped file its bare name, such as "nvidia-sm90".
  std::string name;

  // Parses the file. Throws with the cause if the file cannot be read or parsed.
  nlohmann::json read() const;
  // Parses the file like read(), and also throws if it has an invalid field, for which find_profile
  // would ignore the file.
  nlohmann::json read_validated() const;
};

// Lists the shipped files and every JSON file in the site's and the user's folders. The files are
// not opened, so the list may include damaged ones.
std::vector<DatabaseFile> database_files(const DatabaseFolders& folders);

// Validates the content of one database file: throws unless its "match" object is well formed and
// its fields, merged over the shipped generic profile, give a valid profile.
void check_layer(const nlohmann::json& layer);

// The result of find_profile: the device's profile, and warnings about unusable database files.
struct ProfileLookup {
  Profile profile;
  // One warning for each damaged file that was ignored, with the cause.
  std::vector<std::string> complaints;
};

// Builds a device's profile by merging all database files that match the device. Files of a higher
// rank override the others, and within a rank so do files that match more specifically. If `merged`
// is given, it receives the merged JSON from which the profile was read.
ProfileLookup find_profile(const DeviceInfo& device, const DatabaseFolders& folders,
                           nlohmann::json* merged = nullptr);

// A driver update may rename a device in a way that is_name_of does not recognise, and the device
// then loses its tuned profile. If no site or user file names this device, but one names another
// device under another driver version, returns advice on how to make that file apply again.
std::optional<std::string> renamed_device_hint(const DeviceInfo& device,
                                               const DatabaseFolders& folders);

}  // namespace offblas
