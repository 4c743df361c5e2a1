#include "system/text.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace offblas {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    parts.emplace_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return parts;
}

std::string folded(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  std::string result(text.substr(first, text.find_last_not_of(kBlanks) - first + 1));
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string printable(std::string_view text) {
  std::string shown(text);
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // UTF-8 writes the second set of them in two bytes.
    const bool is_of_second_set = i > 0 && text[i - 1] == '\xc2' && byte >= 0x80 && byte < 0xa0;
    if (is_of_second_set) shown[i - 1] = '?';
    if (byte < 0x20 || byte == 0x7f || is_of_second_set) shown[i] = '?';
  }
  return shown;
}

std::string fingerprint(std::string_view text) {
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%016zx", std::hash<std::string_view>{}(text));
  return digits.data();
}

}  // namespace offblas
