#include "cli/ledger_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <memory>

#include "offload/report/ledger.hpp"
#include "system/files.hpp"

namespace offblas::cli {

namespace fs = std::filesystem;

LedgerFolder::LedgerFolder() {
  std::error_code no_folder;
  const fs::path parent = fs::temp_directory_path(no_folder);
  path_ = absolute((no_folder ? "/tmp" : parent) / "offblas-run-XXXXXX");
  if (mkdtemp(path_.data()) == nullptr)
    throw std::runtime_error("cannot create " + path_ + ": " + error_text(errno));
}

LedgerFolder::~LedgerFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

bool LedgerFolder::collect(const Take& ended, const Take& running) const {
  bool any_runs = false;
  std::error_code error;
  for (fs::directory_iterator entry(path_, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with("ledger-")) continue;
    const Descriptor file(open(entry->path().c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
    // A file gets its size once its process has the lock, which must not be taken from it.
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0 || status.st_size != sizeof(Ledger)) continue;
    const bool has_ended = flock(file.get(), LOCK_EX | LOCK_NB) == 0;
    any_runs |= !has_ended;
    if (!has_ended && !running) continue;
    const auto ledger = std::make_unique<Ledger>();
    if (read(file.get(), ledger.get(), sizeof(Ledger)) != sizeof(Ledger) || !ledger->has_begun())
      continue;
    // If it has gone meanwhile, its process has written the line.
    if (has_ended ? unlink(entry->path().c_str()) != 0 : !fs::exists(entry->path(), error))
      continue;
    if (const std::string line = ledger->line(nanoseconds_on()); !line.empty())
      (has_ended ? ended : running)(line);
  }
  return any_runs;
}

}  // namespace offblas::cli
