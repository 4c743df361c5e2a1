#include "tuning_db/store.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "system/files.hpp"
#include "system/machine.hpp"
#include "system/text.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/fields.hpp"
#include "tuning_db/format.hpp"

namespace offblas {
namespace {

using nlohmann::json;
namespace fs = std::filesystem;

std::string slug_of(const std::string& text) {
  std::string slug;
  for (const char letter : folded(text)) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '.') {
      slug += letter;
    } else if (!slug.empty() && slug.back() != '-') {
      slug += '-';
    }
  }
  return slug.substr(0, slug.find_last_not_of('-') + 1);
}

// Keeps out other processes, and this one's other threads.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder) {
    require_folder(folder);
    std::error_code error;
    fs::create_directories(folder, error);
    file_ = Descriptor(
        open((folder + "/.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
    if (!file_)
      throw std::runtime_error("cannot write to " + folder + ": " +
                               (error ? error.message() : error_text(errno)));
    if (!wait_for_lock(file_.get(), LockOwner::descriptor, 30))
      throw std::runtime_error("another process has locked " + folder + " for 30 s");
    // Any draft is that of a writer that was killed.
    for (const auto& entry : fs::directory_iterator(folder, error)) {
      if (entry.path().filename().string().starts_with(kDraftPrefix)) fs::remove(entry, error);
    }
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { unlock_descriptor(file_.get()); }  // A fork may have kept the descriptor.

 private:
  Descriptor file_;
};

// The folder may be shared with other programs. A profile is known by its two required fields, also
// when it is damaged; one that has lost even those, by a name that offblas gives.
bool is_our_file(const fs::path& path) {
  const std::string text = read_file(path, 16 * kLargestFileBytes).value_or("");
  const json document = json::parse(text, nullptr, false, /*ignore_comments=*/true);
  if (!document.is_discarded())
    return document.contains("format_version") && document.contains("match");
  std::string letters = text;
  std::erase(letters, '\0');  // Which makes UTF-16 readable.
  const std::string name = path.filename();
  return (letters.find("format_version") != std::string::npos &&
          letters.find("match") != std::string::npos) ||
         name.starts_with("tuned-") || name.starts_with("calibrated-");
}

std::vector<fs::path> our_files_in(const std::string& folder) {
  std::vector<fs::path> paths;
  for (const DatabaseFile& file : database_files({folder})) {
    if (file.rank != Rank::shipped && is_our_file(file.name)) paths.emplace_back(file.name);
  }
  return paths;
}

// The last usable file of this name, since it overrides the others; or else the first free name.
std::pair<std::string, json> locate(const std::string& folder, const DatabaseEntry& entry) {
  constexpr int kNamesAlwaysTried = 9;
  std::pair<std::string, json> found;
  for (int number = 1; number <= kNamesAlwaysTried || found.first.empty(); ++number) {
    const std::string path =
        fs::path(folder) /
        (entry.stem + (number == 1 ? "" : "-" + std::to_string(number)) + ".json");
    if (struct stat status{}; lstat(path.c_str(), &status) != 0) {
      if (found.first.empty())
        found = {path, {{"format_version", kFormatVersion}, {"match", entry.match}}};
      continue;
    }
    try {
      const json content = DatabaseFile{Rank::user, path}.read_checked();
      if (content["match"] == entry.match) found = {path, content};
    } catch (const std::exception&) {
      // Whoever reads the database is told of this file.
    }
  }
  return found;
}

// Names from a driver need not be valid UTF-8, and a file must match what was written to it.
json as_written(const json& value) { return json::parse(readable_text(value)); }

}  // namespace

void require_folder(const std::string& folder) {
  if (folder.empty())
    throw std::runtime_error("there is no folder for the tuning database; set OFFBLAS_HOME");
}

DatabaseEntry entry_for(const std::string& origin, const DeviceInfo& device) {
  return {slug_of(origin + "-" + device.name.str() + "-" + device.driver.str()),
          as_written({{"device", device.name.str()}, {"driver", device.driver.str()}})};
}

DatabaseEntry entry_for_this_host() {
  return {slug_of("host-" + processor_name()), as_written({{"processor", processor_name()}})};
}

json stored(const std::string& folder, const DatabaseEntry& entry) {
  return locate(folder, entry).second;
}

std::string store(const std::string& folder, const DatabaseEntry& entry, const json& fields) {
  const FolderLock lock(folder);
  auto [path, content] = locate(folder, entry);
  content.merge_patch(fields);
  const std::string text = readable_text(content);
  if (text.size() > kLargestFileBytes) throw std::runtime_error(path + " would grow past 1 MiB");
  check_layer(parse_document(text));
  // A site's files are for everybody to read.
  struct stat before {};
  const mode_t mode = stat(path.c_str(), &before) == 0 ? before.st_mode & 0777 : 0644;
  if (!replace_file(fs::weakly_canonical(path), text, mode, /*is_durable=*/true)) {
    throw std::runtime_error("cannot write " + path + ": " + error_text(errno));
  }
  return path;
}

std::string back_up(const std::string& folder) {
  const FolderLock lock(folder);
  const std::vector<fs::path> paths = our_files_in(folder);
  const std::vector<fs::path> journals = our_files_in(journal_folder(folder));
  if (paths.empty() && journals.empty()) return "";
  fs::path backup;
  for (int number = 1; backup.empty() || fs::exists(backup); ++number) {
    backup = fs::path(folder) / ("backup-" + std::to_string(number));
  }
  fs::create_directory(backup);
  for (const fs::path& path : paths) fs::rename(path, backup / path.filename());
  if (!journals.empty()) fs::create_directory(journal_folder(backup));
  for (const fs::path& path : journals) fs::rename(path, journal_folder(backup) / path.filename());
  return backup;
}

}  // namespace offblas
