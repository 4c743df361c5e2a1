#pragma once

#include <string_view>

namespace offblas {

enum class LogLevel { off, warn, calls };

// Writes lines to standard error, past the host program's own buffers. A message may quote a file,
// so its control characters are replaced.
struct Log {
  LogLevel level = LogLevel::warn;

  bool shows_calls() const { return level == LogLevel::calls; }
  void warn(std::string_view message) const;
  void warn_once(std::string_view message) const;  // In this process.
  void trace(std::string_view message) const;
};

}  // namespace offblas
