#include "tuning_db/database.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "system/machine.hpp"
#include "tuning_db/format.hpp"

namespace offblas {
namespace {

using nlohmann::json;
namespace fs = std::filesystem;

// A file of tuning_db/profiles/, which the build compiles into the library as text.
struct ShippedFile {
  const char* name;
  // A copy of the file's "match" object. Testing this short text first spares a program's first
  // BLAS call from parsing the profiles of all other devices.
  const char* match;
  const char* text;
};

constexpr std::initializer_list<ShippedFile> kShippedFiles{
#include "shipped_profiles.inc"
};

// Returns the compiled-in text of a database file, or null if the file is not a shipped one.
const ShippedFile* as_shipped(const DatabaseFile& file) {
  const auto* found = std::ranges::find(kShippedFiles, file.name, &ShippedFile::name);
  return file.rank == Rank::shipped && found != kShippedFiles.end() ? found : nullptr;
}

// A parsed database file that matches the device being looked up.
struct Layer {
  DatabaseFile file;
  json content;
  // How specifically the file matches the device; see match_score.
  int score = 0;

  // Of two layers, the one with the greater precedence overrides the other.
  std::pair<Rank, int> precedence() const { return {file.rank, score}; }
};

// Lists the paths of a folder's *.json files, except hidden ones. A missing folder has none.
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
  // Sort the names as version numbers. File names end in the driver's version, so of two files for
  // earlier drivers the one for the newer driver comes later and overrides the other.
  std::sort(paths.begin(), paths.end(), [](const std::string& a, const std::string& b) {
    return strverscmp(fs::path(a).stem().c_str(), fs::path(b).stem().c_str()) < 0;
  });
  return paths;
}

// Whether a database file gives a multiply rate for this precision that counts as measured on this
// installation, so that the device needs no calibration. An automatic calibration counts for only a
// week, because the device may have been busy during it. It must also have been timed by the
// device's clock, because the host's clock may have measured scheduling delays.
bool has_measured_rate(const Layer& layer, Precision precision) {
  const json::json_pointer entry(std::string("/precisions/") + letter_of(precision));
  if (layer.file.rank == Rank::shipped ||
      !layer.content.contains(entry / "gflops_per_compute_unit"))
    return false;
  std::error_code ignored;
  return layer.file.rank != Rank::calibration ||
         (layer.content.contains(entry / "timed_on_device") &&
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

json DatabaseFile::read_validated() const {
  json content = read();
  check_layer(content);
  return content;
}

std::vector<DatabaseFile> database_files(const DatabaseFolders& folders) {
  std::vector<DatabaseFile> files;
  for (const ShippedFile& file : kShippedFiles) files.push_back({Rank::shipped, file.name});
  const auto add = [&](Rank rank, const std::string& folder) {
    for (const std::string& path : json_files_in(folder)) {
      // A folder may be listed twice. Keep only the later occurrence of each of its files.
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
  // The score is not needed here: match_score throws if the "match" object is malformed.
  match_score(layer, /*device=*/{}, /*processor=*/"");
  json merged = DatabaseFile{Rank::shipped, "generic"}.read();
  merged.merge_patch(layer);
  read_profile(merged);
}

ProfileLookup find_profile(const DeviceInfo& device, const DatabaseFolders& folders, json* merged) {
  ProfileLookup lookup;
  // Runs `use`, and turns its failure into a warning about the file `name`, so that one damaged
  // file does not keep the others from applying. Running out of memory is not the file's fault.
  const auto skip_if_damaged = [&](const std::string& name, const auto& use) {
    try {
      use();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      lookup.complaints.push_back("ignoring the profile " + name + ": " + error.what());
    }
  };

  const std::string processor = processor_name();
  // Collect the files that match the device, sorted so that each overrides those before it.
  std::vector<Layer> layers;
  for (const DatabaseFile& file : database_files(folders)) {
    skip_if_damaged(file.name, [&] {
      const ShippedFile* shipped = as_shipped(file);
      json content =
          shipped != nullptr ? json{{"match", json::parse(shipped->match)}} : file.read();
      const auto score = match_score(content, device, processor);
      if (!score) return;
      if (shipped != nullptr) content = file.read();
      layers.push_back({file, std::move(content), *score});
    });
  }
  std::ranges::stable_sort(layers, {}, &Layer::precedence);

  // Merge the files in order. Each merge is tried on a copy, so an invalid file changes nothing.
  json fields = json::object();
  for (const Layer& layer : layers) {
    skip_if_damaged(layer.file.name, [&] {
      json candidate = fields;
      candidate.merge_patch(layer.content);
      Profile profile = read_profile(candidate);
      for (const Precision precision : kPrecisions) {
        profile.precisions[index_of(precision)].is_measured =
            lookup.profile.precisions[index_of(precision)].is_measured ||
            has_measured_rate(layer, precision);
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

std::optional<std::string> renamed_device_hint(const DeviceInfo& device,
                                               const DatabaseFolders& folders) {
  std::optional<std::string> hint;
  for (const DatabaseFile& file : database_files(folders)) {
    if (file.rank == Rank::shipped || file.rank == Rank::calibration) continue;
    json match;
    try {
      match = file.read_validated()["match"];
    } catch (const std::exception&) {
      continue;  // Damaged files are skipped silently here, since find_profile warns of them.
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
