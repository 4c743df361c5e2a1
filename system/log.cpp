#include "system/log.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <string>

#include "system/files.hpp"
#include "system/text.hpp"

namespace offblas {
namespace {

// Writes one line with the prefix "offblas: " to standard error, and leaves errno unchanged.
void write_line(std::string_view message) {
  const int saved_errno = errno;
  write_whole(STDERR_FILENO, "offblas: " + printable(message) + "\n");
  errno = saved_errno;
}

}  // namespace

void Log::warn(std::string_view message) const {
  if (level != LogLevel::off) write_line(message);
}

void Log::warn_once(std::string_view message) const {
  // The hashes of the messages printed so far; zero marks a free slot. The table uses atomics and
  // no mutex, because a forked child could inherit a mutex in its locked state.
  static constinit std::array<std::atomic<std::size_t>, 256> warned_hashes{};
  const std::size_t hash = std::hash<std::string_view>{}(message);
  for (std::atomic<std::size_t>& slot : warned_hashes) {
    std::size_t earlier = 0;
    if (slot.compare_exchange_strong(earlier, hash)) break;
    if (earlier == hash) return;
  }
  warn(message);
}

void Log::trace(std::string_view message) const {
  if (shows_calls()) write_line(message);
}

}  // namespace offblas
