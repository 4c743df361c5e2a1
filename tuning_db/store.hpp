#pragma once

#include <nlohmann/json.hpp>

#include "tuning_db/device_info.hpp"

namespace offblas {

// Identifies a file to write in the tuning database: `stem` is the file's name without ".json", and
// `match` is its "match" object, which says which devices or processors the file applies to.
struct DatabaseEntry {
  std::string stem;
  nlohmann::json match;
};

// Returns the database entry for one device under its present driver. `origin` is the first word of
// the file's name, and says what produced the file, such as "tuned" or "calibrated".
DatabaseEntry entry_for(const std::string& origin, const DeviceInfo& device);
// Returns the database entry for this machine's CPU model, which holds the speeds of the host BLAS.
DatabaseEntry entry_for_this_host();

// Merges `fields` into the entry's file in `folder`, keeping the file's other fields, and returns
// the file's path. The update is atomic, and safe between processes and threads. If the file is
// unreadable or has a different "match", it is left untouched and a numbered name such as
// STEM-2.json is used. Throws with the cause on failure.
std::string store(const std::string& folder, const DatabaseEntry& entry,
                  const nlohmann::json& fields);

// Returns the present content of the file that `store` would update for this entry. If there is no
// such file yet, the result has only "format_version" and "match".
nlohmann::json stored(const std::string& folder, const DatabaseEntry& entry);

// Moves the profiles and the tuner's journals in `folder` to a new subfolder, backup-N, and returns
// the subfolder's path. Other files stay. Returns an empty string if there was nothing to move.
std::string move_to_backup(const std::string& folder);

// The subfolder of the database for the tuner's journals, which record the candidates that it has
// tried, so that a later run can resume.
inline std::string journal_folder(const std::string& folder) { return folder + "/journal"; }

// Throws if `folder` is empty, as the user's database folder is when the user has no home.
void require_folder(const std::string& folder);

}  // namespace offblas
