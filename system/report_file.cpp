#include "system/report_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <stdexcept>

#include "system/files.hpp"

namespace offblas {

void for_each_report_line(const std::string& path, const Log& log,
                          const std::function<void(std::string_view)>& visit, std::int64_t first) {
  // Only this many invalid lines get a warning each. One last warning counts the rest.
  constexpr std::int64_t kMaxWarnings = 20;
  const auto read_error = [&](const std::string& cause) {
    return std::runtime_error("cannot read the report " + path + ": " + cause);
  };
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 ||
      (first != 0 && lseek(file.get(), first, SEEK_SET) < 0))
    throw read_error(error_text(errno));

  std::int64_t line_number = 0, bad_lines = 0, bytes = 0;
  const auto handle_line = [&](std::string_view line) {
    ++line_number;
    if (line.size() > kLongestReportLine)
      throw read_error("line " + std::to_string(line_number) + " is longer than 1 MiB");
    if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff"))
      throw read_error("it is in UTF-16; save it as UTF-8");
    try {
      if (line.find_first_not_of(" \t\r") != std::string_view::npos) visit(line);
    } catch (const std::length_error& error) {
      throw read_error(error.what());
    } catch (const std::exception& error) {
      if (++bad_lines > kMaxWarnings) return;
      log.warn("passing over line " + std::to_string(line_number) + " of " + path + ": " +
               std::string(error.what()).substr(0, 300));
    }
  };
  std::string pending;  // Bytes that have been read, but are not yet part of a complete line.
  std::array<char, 1 << 16> buffer{};
  for (;;) {
    if (std::max(bytes, status.st_size - first) > kLargestReportBytes)
      throw read_error("it is larger than 4 GiB");
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
    if (count < 0) throw read_error(error_text(errno));
    bytes += count;
    pending.append(buffer.data(), static_cast<std::size_t>(count));
    std::size_t begin = 0;
    for (std::size_t end = 0; (end = pending.find('\n', begin)) != std::string::npos;
         begin = end + 1)
      handle_line(std::string_view(pending).substr(begin, end - begin));
    pending.erase(0, begin);
    if (count == 0 || pending.size() > kLongestReportLine) break;
  }
  handle_line(pending);
  if (bad_lines > kMaxWarnings)
    log.warn("passing over " + std::to_string(bad_lines - kMaxWarnings) + " more lines of " + path);
}

}  // namespace offblas
