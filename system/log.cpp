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
  // Without a lock, which a fork might inherit.
  static constinit std::array<std::atomic<std::size_t>, 256> said{};
  const std::size_t hash = std::hash<std::string_view>{}(message);
  for (std::atomic<std::size_t>& slot : said) {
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
