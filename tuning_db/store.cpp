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

// Turns a text into a file name: lower-case letters, digits and dots are kept, and each run of
// other characters between them becomes one hyphen.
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

// Holds an exclusive lock on a database folder, against other processes and against this process's
// other threads. The constructor creates the folder if necessary, and throws if it cannot lock it.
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
    if (!wait_for_lock(file_.get(), LockOwner::descriptor, /*seconds=*/30))
      throw std::runtime_error("another process has locked " + folder + " for 30 s");
    // Remove leftover temporary files of replace_file. Nobody else can be writing while the lock is
    // held, so any such file belongs to a writer that was killed.
    for (const auto& entry : fs::directory_iterator(folder, error)) {
      if (entry.path().filename().string().starts_with(kDraftPrefix)) fs::remove(entry, error);
    }
  }
  // Unlock explicitly: closing the file would not release the lock while a forked child still has a
  // copy of the file descriptor.
  ~FolderLock() { unlock_descriptor(file_.get()); }

 private:
  Descriptor file_;
};

// Whether a JSON file belongs to offblas, since the database folder may hold other programs' files
// too. A profile is recognised by its two required fields, "format_version" and "match". A file
// that does not parse is recognised by those two words in its text, or by a file name that offblas
// gives.
bool is_offblas_file(const fs::path& path) {
  const std::string text = read_file(path, 16 * kLargestFileBytes).value_or("");
  const json document =
      json::parse(text, nullptr, /*allow_exceptions=*/false, /*ignore_comments=*/true);
  if (!document.is_discarded())
    return document.contains("format_version") && document.contains("match");
  std::string letters = text;
  // Dropping the zero bytes turns ASCII text that was saved as UTF-16 into searchable text.
  std::erase(letters, '\0');
  const std::string name = path.filename();
  return (letters.find("format_version") != std::string::npos &&
          letters.find("match") != std::string::npos) ||
         name.starts_with("tuned-") || name.starts_with("calibrated-");
}

std::vector<fs::path> offblas_files_in(const std::string& folder) {
  std::vector<fs::path> paths;
  for (const DatabaseFile& file : database_files({folder})) {
    if (file.rank != Rank::shipped && is_offblas_file(file.name)) paths.emplace_back(file.name);
  }
  return paths;
}

// Returns the path and the content of the file that holds a database entry. Among STEM.json,
// STEM-2.json and so on, that is the last valid file with the entry's "match", since it overrides
// the earlier ones. If there is none, returns the first unused path and the content for a new file.
std::pair<std::string, json> find_entry_file(const std::string& folder,
                                             const DatabaseEntry& entry) {
  // The first few numbered names are all examined, even past a gap in the numbering.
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
      const json content = DatabaseFile{Rank::user, path}.read_validated();
      if (content["match"] == entry.match) found = {path, content};
    } catch (const std::exception&) {
      // Skip a damaged file silently: find_profile warns of it when the database is read.
    }
  }
  return found;
}

// Returns a JSON value as it will read back from a file. A driver's names need not be valid UTF-8,
// and writing replaces invalid bytes, so an entry's "match" must be converted in the same way to
// compare equal with its own file.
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
  return find_entry_file(folder, entry).second;
}

std::string store(const std::string& folder, const DatabaseEntry& entry, const json& fields) {
  const FolderLock lock(folder);
  auto [path, content] = find_entry_file(folder, entry);
  content.merge_patch(fields);
  const std::string text = readable_text(content);
  if (text.size() > kLargestFileBytes) throw std::runtime_error(path + " would grow past 1 MiB");
  check_layer(parse_document(text));
  // Keep an existing file's permissions. A new file is readable by everybody, because the folder
  // may serve as a site-wide database.
  struct stat before {};
  const mode_t mode = stat(path.c_str(), &before) == 0 ? before.st_mode & 0777 : 0644;
  if (!replace_file(fs::weakly_canonical(path), text, mode, /*is_durable=*/true)) {
    throw std::runtime_error("cannot write " + path + ": " + error_text(errno));
  }
  return path;
}

std::string move_to_backup(const std::string& folder) {
  const FolderLock lock(folder);
  const std::vector<fs::path> paths = offblas_files_in(folder);
  const std::vector<fs::path> journals = offblas_files_in(journal_folder(folder));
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
