#pragma once

#include <string_view>

namespace offblas {

// The values of OFFBLAS_LOG: print nothing, print warnings, or also print a line for each call.
enum class LogLevel { off, warn, calls };

// Writes messages straight to the standard error descriptor, bypassing the stdio buffers of the
// user's program. Control characters are replaced, because a message may quote an untrusted file.
struct Log {
  LogLevel level = LogLevel::warn;

  bool shows_calls() const { return level == LogLevel::calls; }
  void warn(std::string_view message) const;
  // Prints a warning unless this process has already printed the same text through warn_once.
  void warn_once(std::string_view message) const;
  // Prints the message only under OFFBLAS_LOG=calls.
  void trace(std::string_view message) const;
};

}  // namespace offblas
