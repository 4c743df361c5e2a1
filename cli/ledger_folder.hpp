#pragma once

#include <functional>
#include <string>

namespace offblas::cli {

// A temporary folder in which the processes of one run keep their ledgers. A process that reaches
// its exit handlers writes its own report line, and takes its ledger away.
class LedgerFolder {
 public:
  LedgerFolder();  // Throws if there is none to be had.
  LedgerFolder(const LedgerFolder&) = delete;
  LedgerFolder& operator=(const LedgerFolder&) = delete;
  ~LedgerFolder();

  const std::string& path() const { return path_; }

  // Hands over the lines of the processes that have ended without that, once each. Those of the
  // processes that still run are given only if asked for. Returns whether there are such.
  using Take = std::function<void(const std::string& line)>;
  bool collect(const Take& ended, const Take& running = nullptr) const;

 private:
  std::string path_;
};

}  // namespace offblas::cli
