#pragma once

#include <nlohmann/json.hpp>

#include "tuning_db/device_info.hpp"

namespace offblas {

// A file of the database: its name without the ending, and what it applies to.
struct DatabaseEntry {
  std::string stem;
  nlohmann::json match;
};

// `origin` begins the file's name, as "tuned" and "calibrated" do.
DatabaseEntry entry_for(const std::string& origin, const DeviceInfo& device);
DatabaseEntry entry_for_this_host();

// Merges `fields` into the entry's file, whose other fields stay, and returns its path. The change
// is atomic, and safe between processes and threads. A file that cannot be read or has another
// match is left as it is, and a second name is used. Throws with the cause.
std::string store(const std::string& folder, const DatabaseEntry& entry,
                  const nlohmann::json& fields);

// What `store` would merge into.
nlohmann::json stored(const std::string& folder, const DatabaseEntry& entry);

// Moves the folder's profiles and the tuner's journals, and nothing else, into a new folder in it,
// and returns that. Empty if there were none.
std::string back_up(const std::string& folder);

inline std::string journal_folder(const std::string& folder) { return folder + "/journal"; }

// Throws if the user has no folder for the database.
void require_folder(const std::string& folder);

}  // namespace offblas
