#pragma once

#include <string_view>

namespace offblas {

enum class LogLevel { off, warn, calls };

// Writes lines to standard error, past the host program's own buffers.
struct Log {
  LogLevel level = LogLevel::warn;

  bool shows_calls() const { return level == LogLevel::calls; }
  void warn(std::string_view message) const;
  void warn_once(std::string_view message) const;  // In this process.
  void trace(std::string_view message) const;
};

// One write, so that lines from several threads and processes stay whole. It raises no signal,
// even on a closed pipe or past the file size limit. False, with errno set, when it fell short.
bool write_whole(int descriptor, std::string_view text);

}  // namespace offblas
