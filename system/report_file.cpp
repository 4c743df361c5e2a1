#include "system/report_file.hpp"

#include <stdexcept>

#include "system/files.hpp"
#include "system/text.hpp"

namespace offblas {

void for_each_report_line(const std::string& path, const Log& log,
                          const std::function<void(const std::string&)>& visit) {
  const auto text = read_input(path, std::size_t{1} << 30);
  if (!text) throw std::runtime_error("cannot read the report " + path + ": " + error_text(errno));
  int number = 0;
  for (const std::string& line : split(*text, '\n')) {
    ++number;
    try {
      if (!folded(line).empty()) visit(line);
    } catch (const std::exception& error) {
      log.warn("passing over line " + std::to_string(number) + " of " + path + ": " + error.what());
    }
  }
}

}  // namespace offblas
