#pragma once

#include <functional>
#include <string>

namespace offblas::cli {

// A temporary folder in which each process under one `offblas run` keeps its ledger, a
// memory-mapped file of call counts and times. A process that reaches its exit handlers writes its
// own report line and deletes its ledger. The ledger of a process that crashed or was killed stays
// here to be collected.
class LedgerFolder {
 public:
  // Creates the folder, and throws if that fails. The destructor removes it with its contents.
  LedgerFolder();
  LedgerFolder(const LedgerFolder&) = delete;
  LedgerFolder& operator=(const LedgerFolder&) = delete;
  ~LedgerFolder();

  const std::string& path() const { return path_; }

  // Turns ledgers into report lines. `on_ended` receives the line of each process that has ended
  // without writing its own, exactly once, since the ledger is then deleted. `on_running`, if
  // given, receives the line so far of each process that is still running. Returns whether any
  // still runs.
  using LineHandler = std::function<void(const std::string& line)>;
  bool collect(const LineHandler& on_ended, const LineHandler& on_running = nullptr) const;

 private:
  std::string path_;
};

}  // namespace offblas::cli
