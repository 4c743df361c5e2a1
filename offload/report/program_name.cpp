#include "offload/report/program_name.hpp"

#include <algorithm>
#include <array>

#include "system/text.hpp"

namespace offblas {

std::string program_name(std::string_view command_line) {
  const std::vector<std::string> words = split(command_line, '\0');
  if (words.empty()) return "";
  // The equals sign is for R, which gets its script as --file=fit.R.
  const auto file_name = [](const std::string& word) {
    return word.substr(word.find_last_of("/=") + 1);
  };
  const auto is_script = [](const std::string& word) {
    return word.find_first_of(" \n") == std::string::npos &&
           std::ranges::any_of(std::array{".py", ".R", ".r", ".m", ".jl"},
                               [&](const char* extension) { return word.ends_with(extension); });
  };
  std::string executable = file_name(words.front());
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (executable.starts_with("python") && words[i] == "-m" && i + 1 < words.size())
      return executable.append(" -m ").append(words[i + 1]);
    if (const std::string name = file_name(words[i]); is_script(name))
      return executable.append(" ").append(name);
  }
  return executable;
}

}  // namespace offblas
