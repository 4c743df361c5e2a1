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

bool LedgerFolder::collect(const LineHandler& on_ended, const LineHandler& on_running) const {
  bool any_running = false;
  std::error_code error;
  for (fs::directory_iterator entry(path_, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with("ledger-")) continue;
    const Descriptor file(open(entry->path().c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
    // A process locks its ledger file first, and then extends it to its full size. Skip a file that
    // is still short, since locking it here could take the lock that its process is about to ask
    // for.
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0 || status.st_size != sizeof(Ledger)) continue;
    // A process holds the lock on its ledger for as long as it lives, so a free lock means it has
    // ended.
    const bool has_ended = flock(file.get(), LOCK_EX | LOCK_NB) == 0;
    any_running |= !has_ended;
    if (!has_ended && !on_running) continue;
    const auto ledger = std::make_unique<Ledger>();
    if (read(file.get(), ledger.get(), sizeof(Ledger)) != sizeof(Ledger) || !ledger->has_begun())
      continue;
    // If the ledger file has disappeared since it was opened, its process has written its own
    // report line, and must not be counted twice.
    if (has_ended ? unlink(entry->path().c_str()) != 0 : !fs::exists(entry->path(), error))
      continue;
    if (const std::string line = ledger->line(nanoseconds_on()); !line.empty())
      (has_ended ? on_ended : on_running)(line);
  }
  return any_running;
}

}  // namespace offblas::cli
