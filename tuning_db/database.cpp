#include "tuning_db/database.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "system/machine.hpp"
#include "tuning_db/device_name.hpp"
#include "tuning_db/format.hpp"

namespace offblas {
namespace {

using nlohmann::json;
namespace fs = std::filesystem;

struct ShippedFile {
  const char* name;
  const char* match;  // Apart, so that a program's first call parses no other device's profile.
  const char* text;
};

constexpr std::initializer_list<ShippedFile> kShippedFiles{
#include "shipped_profiles.inc"
};

const ShippedFile* as_shipped(const DatabaseFile& file) {
  const auto* found = std::ranges::find(kShippedFiles, file.name, &ShippedFile::name);
  return file.rank == Rank::shipped && found != kShippedFiles.end() ? found : nullptr;
}

struct Layer {
  DatabaseFile file;
  json content;
  int closeness = 0;
};

std::vector<std::string> json_files_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.extension() == ".json" && !path.filename().string().starts_with('.')) {
      paths.push_back(path);
    }
  }
  // As versions, so that of two earlier drivers' files the newer has the last word.
  std::sort(paths.begin(), paths.end(), [](const std::string& a, const std::string& b) {
    return strverscmp(fs::path(a).stem().c_str(), fs::path(b).stem().c_str()) < 0;
  });
  return paths;
}

// A calibration may have met a busy device, so it is repeated now and then. One that was timed on
// the host may have measured the scheduler.
bool vouches_for(const Layer& layer, Precision precision) {
  const json::json_pointer own(std::string("/precisions/") + letter_of(precision));
  if (layer.file.rank == Rank::shipped || !layer.content.contains(own / "gflops_per_compute_unit"))
    return false;
  std::error_code ignored;
  return layer.file.rank != Rank::calibration ||
         (layer.content.contains(own / "timed_on_device") &&
          fs::file_time_type::clock::now() - std::chrono::days(7) <
              fs::last_write_time(layer.file.name, ignored));
}

}  // namespace

const char* name_of(Rank rank) {
  return std::array{"shipped", "calibration", "site", "user"}[static_cast<std::size_t>(rank)];
}

json DatabaseFile::read() const {
  const ShippedFile* shipped = as_shipped(*this);
  return shipped != nullptr ? json::parse(shipped->text) : read_document(name);
}

json DatabaseFile::read_checked() const {
  json content = read();
  check_layer(content);
  return content;
}

std::vector<DatabaseFile> database_files(const DatabaseFolders& folders) {
  std::vector<DatabaseFile> files;
  for (const ShippedFile& file : kShippedFiles) files.push_back({Rank::shipped, file.name});
  const auto add = [&](Rank rank, const std::string& folder) {
    for (const std::string& path : json_files_in(folder)) {
      std::erase_if(files, [&](const DatabaseFile& earlier) { return earlier.name == path; });
      const bool is_calibration = fs::path(path).filename().string().starts_with("calibrated-");
      files.push_back({is_calibration ? Rank::calibration : rank, path});
    }
  };
  for (const std::string& folder : folders.site) add(Rank::site, folder);
  add(Rank::user, folders.user);
  return files;
}

void check_layer(const json& layer) {
  closeness(layer, {}, "");
  json merged = DatabaseFile{Rank::shipped, "generic"}.read();
  merged.merge_patch(layer);
  read_profile(merged);
}

Lookup find_profile(const DeviceInfo& device, const DatabaseFolders& folders, json* merged) {
  Lookup lookup;
  const auto unless_damaged = [&](const std::string& name, const auto& use) {
    try {
      use();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      lookup.complaints.push_back("ignoring the profile " + name + ": " + error.what());
    }
  };

  const std::string processor = processor_name();
  std::vector<Layer> layers;
  for (const DatabaseFile& file : database_files(folders)) {
    unless_damaged(file.name, [&] {
      const ShippedFile* shipped = as_shipped(file);
      json content =
          shipped != nullptr ? json{{"match", json::parse(shipped->match)}} : file.read();
      const auto score = closeness(content, device, processor);
      if (!score) return;
      if (shipped != nullptr) content = file.read();
      const auto overrides = [&](const Layer& other) {
        return std::pair(other.file.rank, other.closeness) > std::pair(file.rank, *score);
      };
      layers.insert(std::find_if(layers.begin(), layers.end(), overrides),
                    {file, std::move(content), *score});
    });
  }

  json fields = json::object();
  for (const Layer& layer : layers) {
    unless_damaged(layer.file.name, [&] {
      json candidate = fields;
      candidate.merge_patch(layer.content);
      Profile profile = read_profile(candidate);
      for (const Precision precision : kPrecisions) {
        profile.precisions[index_of(precision)].is_measured =
            lookup.profile.precisions[index_of(precision)].is_measured ||
            vouches_for(layer, precision);
      }
      profile.layers = lookup.profile.layers;
      profile.layers.push_back(layer.file.name);
      lookup.profile = std::move(profile);
      fields = std::move(candidate);
    });
  }
  if (merged != nullptr) *merged = std::move(fields);
  return lookup;
}

std::optional<std::string> hint_of_renaming(const DeviceInfo& device,
                                            const DatabaseFolders& folders) {
  std::optional<std::string> hint;
  for (const DatabaseFile& file : database_files(folders)) {
    if (file.rank == Rank::shipped || file.rank == Rank::calibration) continue;
    json match;
    try {
      match = file.read_checked()["match"];
    } catch (const std::exception&) {
      continue;  // find_profile reports the file.
    }
    if (!match.contains("device")) continue;
    const std::string name = match["device"];
    if (is_name_of(device, name)) return std::nullopt;
    if (match.value("driver", "") == device.driver.str()) continue;
    hint = fmt::format(
        R"(the profile {} is for "{}", so "{}" does not use it; if a driver's update has renamed )"
        R"(the device, put the new name in the file's "match", or run `offblas tune`)",
        file.name, name, device.name.view());
  }
  return hint;
}

}  // namespace offblas
