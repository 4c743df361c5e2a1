#include "system/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

namespace offblas {
namespace {

// The length in bytes of the UTF-8 character at the start of `text`, which must not be empty. A
// byte that starts no complete multi-byte sequence counts as a character of length 1.
std::size_t character_length(std::string_view text) {
  const auto leading_ones = [](char byte) {
    return static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(byte)));
  };
  const std::size_t length = leading_ones(text.front());
  const bool is_sequence = length >= 2 && length <= std::min<std::size_t>(4, text.size()) &&
                           std::ranges::all_of(text.substr(1, length - 1),
                                               [&](char byte) { return leading_ones(byte) == 1; });
  return is_sequence ? length : 1;
}

// Whether a character is a control code: below 0x20 (C0), DEL, or 0x80 to 0x9f (C1). A terminal may
// obey a C1 code both as a lone byte and in its UTF-8 form, which begins with 0xc2.
bool is_control(std::string_view character) {
  const auto last = static_cast<unsigned char>(character.back());
  return (character.size() == 1 || character.front() == '\xc2') &&
         (last < 0x20 || (last >= 0x7f && last < 0xa0));
}

}  // namespace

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
  std::string shown;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, character_length(text));
    text.remove_prefix(character.size());
    if (character == "\n" || character == "\t") {
      shown += ' ';
    } else {
      shown += is_control(character) ? "?" : character;
    }
  }
  return shown;
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string fingerprint(std::string_view text) {
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%016zx", std::hash<std::string_view>{}(text));
  return digits.data();
}

}  // namespace offblas
