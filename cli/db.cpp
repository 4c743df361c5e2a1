#include <fcntl.h>

#include <filesystem>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "offload/device_blas/device_session.hpp"
#include "system/files.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/fields.hpp"
#include "tuning_db/format.hpp"
#include "tuning_db/store.hpp"

namespace offblas::cli {
namespace {

using nlohmann::json;
namespace fs = std::filesystem;

// Reads and validates the input of `offblas db import`, which is either a single profile or an
// export, whose "files" object maps file names to profiles. Returns each profile with the file
// name, without ".json", under which to store it.
std::vector<std::pair<std::string, json>> read_import(const std::string& path) try {
  constexpr std::size_t kMaxFiles = 1000;
  const auto text = read_input(path, 16 * kLargestFileBytes);
  if (!text)
    throw std::runtime_error(errno == EFBIG ? "it is larger than 16 MiB" : error_text(errno));
  json document = parse_document(*text);
  json files;
  if (document.contains("files") && !document.contains("match")) {
    files = std::move(document["files"]);
  } else {
    files[path == "-" ? "imported" : path] = std::move(document);
  }
  if (!files.is_object()) throw std::invalid_argument("\"files\": expected an object");
  if (files.size() > kMaxFiles) throw std::invalid_argument("it holds more than 1,000 files");
  std::vector<std::pair<std::string, json>> found;
  for (const auto& [name, content] : files.items()) {
    const std::string file_text = readable_text(content);
    if (file_text.size() > kLargestFileBytes)
      throw std::invalid_argument(name + " is larger than 1 MiB");
    check_layer(parse_document(file_text));
    const std::string stem = fs::path(name).stem();
    found.emplace_back(stem.empty() || stem.starts_with('.') ? "imported" : stem,
                       std::move(content));
  }
  return found;
} catch (const std::exception& error) {
  throw std::runtime_error("cannot import " + path + ": " + error.what());
}

}  // namespace

void list_database(bool as_json) {
  Json list = Json::array();
  for (const DatabaseFile& file : database_files(settings_from_environment().database)) {
    Json entry{{"name", file.name},
               {"layer", name_of(file.rank)},
               {"match", nullptr},
               {"source", nullptr},
               {"error", nullptr}};
    try {
      const json content = file.read_validated();
      entry["match"] = content["match"];
      if (content.contains("source") && content["source"].is_string())
        entry["source"] = content["source"];
    } catch (const std::exception& error) {
      entry["error"] = error.what();
    }
    list.push_back(entry);
    if (as_json) continue;
    print_line("{:<12}{}", name_of(file.rank), file.name);
    for (const char* key : {"match", "source", "error"}) {
      if (entry[key].is_null()) continue;
      print_line("{:<14}{}: {}", "", key,
                 entry[key].is_string() ? entry[key].get<std::string>() : entry[key].dump());
    }
  }
  if (as_json) print_json(list);
}

void show_profile() {
  const Settings settings = settings_from_environment();
  const DeviceInfo device = look_for_device(settings).state.info;
  json merged;
  const ProfileLookup lookup = find_profile(device, settings.database, &merged);
  for (const std::string& complaint : lookup.complaints) settings.log.warn(complaint);
  merged["match"] = entry_for("", device).match;
  merged["layers"] = lookup.profile.layers;
  fmt::print("{}", readable_text(merged));
}

void export_database(const std::string& file) {
  const Settings settings = settings_from_environment();
  json document{{"format_version", kFormatVersion}, {"files", json::object()}};
  for (const DatabaseFile& each : database_files({settings.database.user})) {
    try {
      if (each.rank != Rank::shipped)
        document["files"][fs::path(each.name).filename()] = each.read_validated();
    } catch (const std::exception& error) {
      settings.log.warn("leaving out " + each.name + ": " + error.what());
    }
  }
  const std::string text = readable_text(document);
  // Standard output, a pipe or a device is written to directly. A regular file is replaced
  // atomically.
  const bool is_stream = file == "-" || (fs::exists(file) && !fs::is_regular_file(file));
  const Descriptor stream(file == "-" ? dup(STDOUT_FILENO)
                          : is_stream ? open(file.c_str(), O_WRONLY)
                                      : -1);
  if (is_stream ? !write_whole(stream.get(), text)
                : !replace_file(fs::weakly_canonical(fs::absolute(file)), text, 0644,
                                /*is_durable=*/true)) {
    throw std::runtime_error("cannot write " + file + ": " + error_text(errno));
  }
}

void import_database(const std::string& file) {
  const Settings settings = settings_from_environment();
  for (const auto& [stem, content] : read_import(file)) {
    print_line("Imported into {}",
               store(settings.database.user, {stem, content["match"]}, content));
  }
}

void reset_database() {
  const std::string backup = move_to_backup(settings_from_environment().database.user);
  print_line("{}", backup.empty() ? "There was nothing to reset."
                                  : "Reset. Your files are now in " + backup);
}

void print_database_path(bool as_json) {
  const Settings settings = settings_from_environment();
  if (as_json) {
    print_json({{"user", settings.database.user},
                {"site", settings.database.site},
                {"cache", settings.cache_folder}});
  } else {
    require_folder(settings.database.user);
    fmt::print("{}\n", settings.database.user);
  }
}

}  // namespace offblas::cli
